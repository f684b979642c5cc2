# Needs KubeRay, the Secret `tutti`, and your own image, broker and application; see docs/deploying.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tutti-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tutti
spec:
  # When the job is tried again, it finishes the run that it began.
  entrypoint: >-
    if [ -e /runs/memo/run.sqlite ]; then exec tutti resume /runs/memo --metrics 0.0.0.0:9464; else
    exec tutti run /home/tutti/memo --broker mqtt://broker --no-app --metrics 0.0.0.0:9464 --out /runs/memo; fi
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      securityContext: &user
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: submitter
          image: &image tutti:0.1.0
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          env:
            - &token
              name: RAY_AUTH_TOKEN
              valueFrom: { secretKeyRef: { name: tutti, key: ray-token } }
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: { num-cpus: "0", dashboard-host: 0.0.0.0, object-store-memory: "100000000" }
      template:
        metadata:
          annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
        spec:
          securityContext: *user
          containers:
            - name: head
              image: *image
              securityContext: *confined
              env:
                - *token
                - { name: TUTTI_BROKER_USERNAME, value: tutti }
                - name: TUTTI_BROKER_PASSWORD
                  valueFrom: { secretKeyRef: { name: tutti, key: broker-password } }
              resources:
                requests: { cpu: "2", memory: 2Gi }
                limits: { memory: 2Gi }
              volumeMounts: [{ name: runs, mountPath: /runs }]
          volumes: [{ name: runs, persistentVolumeClaim: { claimName: tutti-runs } }]
    workerGroupSpecs:
      - groupName: workers
        replicas: 4
        minReplicas: 1
        maxReplicas: 200
        rayStartParams: { num-cpus: "1", object-store-memory: "100000000" }
        template:
          spec:
            securityContext: *user
            containers:
              - name: worker
                image: *image
                securityContext: *confined
                env: [*token]
                # No CPU limit: throttling stops a worker for up to 100 ms at a time.
                resources:
                  requests: { cpu: "1", memory: 1Gi }
                  limits: { memory: 1Gi }
