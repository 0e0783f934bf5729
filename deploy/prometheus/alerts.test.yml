# promtool test rules alerts.test.yml
# Each case has a time at which nothing fires, and one at which only its own alert does.
rule_files: [alerts.yml]

tests:
  - name: Labels stop coming
    interval: 1m
    input_series:
      - {series: 'stream_nb_end_offset{job="m", reader="learners"}', values: 0+5x10 50x70}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 60m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 75m
        exp_samples: [{labels: '{alertname="StreamNBNoLabels"}', value: 1}]

  - name: Labels wait and none is read
    interval: 1m
    input_series:
      - {series: 'stream_nb_consumer_stall_seconds{job="m", reader="learners"}', values: 0x5 60+60x10}
      - {series: 'stream_nb_consumer_wait_seconds{job="m", reader="learners"}', values: 0x5 60+60x10}
      - {series: 'stream_nb_end_offset{job="m", reader="learners"}', values: 0+5x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 7m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamNBLearnerStuck"}', value: 1}]

  - name: One copy falls behind the log
    interval: 1m
    input_series:
      - {series: 'stream_nb_consumer_wait_seconds{job="m", instance="a", reader="follower"}', values: 0x5 60+60x10}
      - {series: 'stream_nb_consumer_wait_seconds{job="m", instance="b", reader="follower"}', values: 1x15}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 7m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamNBScorerStale"}', value: 1}]

  - name: A ready model leaves messages waiting
    interval: 1m
    input_series:
      - {series: 'stream_nb_consumer_wait_seconds{job="m", reader="scorers"}', values: 0x5 60+60x10}
      - {series: 'stream_nb_ready{job="m"}', values: 1x15}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 7m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamNBMessagesWait"}', value: 1}]

  - name: Messages wait because the model is not ready
    interval: 1m
    input_series:
      - {series: 'stream_nb_consumer_wait_seconds{job="m", reader="scorers"}', values: 0+60x15}
      - {series: 'stream_nb_ready{job="m", instance="a"}', values: 0x15}
      - {series: 'stream_nb_ready{job="m", instance="b"}', values: 1x15}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: [{labels: '{alertname="StreamNBModelNotReady"}', value: 1}]

  - name: Rejects go from 1% to 10%
    interval: 1m
    input_series:
      - {series: 'stream_nb_rejects_total{job="m", topic="t"}', values: 0+1x20 30+10x20}
      - {series: 'stream_nb_end_offset{job="m", topic="t", reader="scorers"}', values: 0+100x41}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{alertname="StreamNBRejectsRising"}', value: 1}]

  - name: Words move for one scrape, and later for good
    interval: 1m
    input_series:
      - {series: 'stream_nb_drift_alarm{job="m", reference="rolling"}', values: 0 0 0 1 0x6 1x10}
      - {series: 'stream_nb_drift_divergence{job="m", reference="rolling"}', values: 0x2 0.002 0x6 0.004x10}
      - {series: 'stream_nb_drift_alarm{job="m", reference="pinned"}', values: 1x20}
      - {series: 'stream_nb_accuracy_alarm{job="m"}', values: 0x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="StreamNBVocabularyDrift"}', value: 1}]

  - name: Words that always move, and then move further
    interval: 1m
    input_series:
      - {series: 'stream_nb_drift_alarm{job="m", reference="rolling"}', values: 1x30}
      - {series: 'stream_nb_drift_divergence{job="m", reference="rolling"}', values: 0.03x10 0.04x9 0.1x10}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{alertname="StreamNBVocabularyDrift"}', value: 1}]

  - name: Accuracy falls while the words stay
    interval: 1m
    input_series:
      - {series: 'stream_nb_accuracy_alarm{job="m"}', values: 0x10 1x10}
      - {series: 'stream_nb_drift_alarm{job="m", reference="rolling"}', values: 0x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 10m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="StreamNBAccuracyFalling"}', value: 1}]

  - name: One retry, and later a lasting outage
    interval: 1m
    input_series:
      - {series: 'stream_nb_retries_total{job="m", worker="lag"}', values: 0 0 1x10 3+2x10}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 8m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="StreamNBBrokerTrouble"}', value: 1}]

  - name: Every process goes
    interval: 1m
    input_series:
      - {series: 'stream_nb_ready{job="m"}', values: 1x10 stale}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 12m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="StreamNBSilent"}', value: 1}]
