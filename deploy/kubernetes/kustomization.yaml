# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [learner.yaml, scorer.yaml]
images:
  - {name: stream-nb, newName: stream-nb, newTag: latest} # where you have pushed deploy/Dockerfile's image
configMapGenerator:
  - name: stream-nb
    literals:
      - STREAM_NB_KAFKA=kafka:9092
      - STREAM_NB_NAME=stream-nb
