# A long campaign as a Kubernetes Indexed Job; reports/gate.md explains it.
apiVersion: batch/v1
kind: Job
metadata:
  name: shipwreck-campaign
spec:
  completionMode: Indexed
  # Keep these two equal to the N of --shard below.
  completions: 8
  parallelism: 8
  # One shard's trouble must not end the others.
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      # A finding or bad usage would only happen again. An evicted shard starts afresh.
      - action: FailIndex
        onExitCodes:
          containerName: explore
          operator: In
          values: [1, 2]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
      containers:
        - name: explore
          # Any image with the shipwreck binary on its PATH.
          image: registry.example.com/shipwreck:replace-me
          command: [shipwreck, explore]
          args:
            - --duration=8h
            - --seed=$(SEED)
            - --shard=$(SHARD)/8
            - --out=/results/$(SEED)/$(SHARD)
          env:
            - name: SEED
              value: "1" # Give each campaign a new one.
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: shipwreck-results # It must be ReadWriteMany.
