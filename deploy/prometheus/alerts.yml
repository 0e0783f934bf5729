# They take one `job` for each model. Put your copy's address before each runbook_url.
groups:
  - name: stream-nb
    rules:
      - alert: StreamNBNoLabels
        expr: sum by (job) (changes(stream_nb_end_offset{reader="learners"}[30m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: No labels are arriving.
          runbook_url: docs/runbook.md#no-labels

      - alert: StreamNBLearnerStuck
        expr: max by (job) (stream_nb_consumer_stall_seconds{reader="learners"}) > 120
        labels: {severity: critical}
        annotations:
          summary: Labels wait, and no learner reads them.
          runbook_url: docs/runbook.md#learner-stuck

      - alert: StreamNBScorerStale
        expr: max by (job, instance) (stream_nb_consumer_wait_seconds{reader="follower"}) > 120
        labels: {severity: critical}
        annotations:
          summary: This process's copy of the model trails the model log.
          runbook_url: docs/runbook.md#scorer-stale

      - alert: StreamNBMessagesWait
        expr: >-
          max by (job) (stream_nb_consumer_wait_seconds{reader="scorers"}) * min by (job) (stream_nb_ready) > 120
        labels: {severity: critical}
        annotations:
          summary: The model is ready, but messages wait for a scorer.
          runbook_url: docs/runbook.md#messages-wait

      - alert: StreamNBModelNotReady
        expr: min by (job, instance) (stream_nb_ready) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The model is not restored, or has too few labels to score.
          runbook_url: docs/runbook.md#model-not-ready

      - alert: StreamNBRejectsRising
        # A topic counts as having had at least 200 records, so that a stray one wakes nobody.
        expr: >-
          sum by (job, topic) (increase(stream_nb_rejects_total[10m]))
          / clamp_min(max by (job, topic) (delta(stream_nb_end_offset[10m])), 200) > 0.02
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 2% of a topic's records cannot be used.
          runbook_url: docs/runbook.md#rejects-rising

      - alert: StreamNBVocabularyDrift
        # A busy stream closes a window each second, and one in several hundred is a false alarm.
        # Mail and news always drift a little, so the divergence must also be twice its usual level.
        expr: >-
          (
            max by (job) (avg_over_time(stream_nb_drift_alarm{reference="rolling"}[2m]))
            unless max by (job) (max_over_time(stream_nb_drift_divergence{reference="rolling"}[2m]))
            <= 2 * min by (job) (quantile_over_time(0.5, stream_nb_drift_divergence{reference="rolling"}[1d] offset 10m))
          ) > 0.5
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The words of scored messages have moved.
          runbook_url: docs/runbook.md#vocabulary-drift

      - alert: StreamNBAccuracyFalling
        expr: max by (job) (avg_over_time(stream_nb_accuracy_alarm[2m])) > 0.5
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The model foresees fewer of its labels than it did.
          runbook_url: docs/runbook.md#accuracy-falling

      - alert: StreamNBBrokerTrouble
        expr: sum by (job) (increase(stream_nb_retries_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Work keeps failing and beginning again.
          runbook_url: docs/runbook.md#broker-trouble

      - alert: StreamNBSilent
        expr: time() - max by (job) (max_over_time(timestamp(stream_nb_ready)[6h:15s])) > 300
        labels: {severity: critical}
        annotations:
          summary: No process of this model can be scraped.
          runbook_url: docs/runbook.md#silent
