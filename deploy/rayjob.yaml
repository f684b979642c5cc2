# Needs KubeRay, the Secret `tutti`, and your own image, broker and application; see docs/guides/cluster.md.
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
  # KubeRay pastes this into a shell script as it is, so it must be one plain command.
  # With --resume, a job that is tried again finishes the run that it began.
  entrypoint: >-
    tutti run /home/tutti/memo --broker mqtt://broker --no-app --metrics 0.0.0.0:9464 --out /runs/memo --resume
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
          image: &image tutti:0.2.0
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
  rayClusterSpec:
    rayVersion: "2.61.0"
    # The operator makes a token, gives it to every pod, and uses it itself to ask how the job is doing.
    authOptions: { mode: token }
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
                # No CPU limit: throttling stops a worker for up to 100 ms at a time.
                resources:
                  requests: { cpu: "1", memory: 1Gi }
                  limits: { memory: 1Gi }
