# Needs two things in the namespace:
#   a PersistentVolumeClaim `translator-export`, readable by many pods, with t2t-export's output;
#   kubectl create configmap translator-config --from-file=export/serving
apiVersion: apps/v1
kind: Deployment
metadata:
  name: translator
spec:
  selector:
    matchLabels: {app: translator}
  template:
    metadata:
      labels: {app: translator}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      nodeSelector: {kubernetes.io/arch: amd64}  # The image has no other.
      containers:
        - name: serving
          image: tensorflow/serving:2.20.0
          args:
            - --model_config_file=/config/models.config
            - --model_config_file_poll_wait_seconds=5
            - --enable_batching=true
            - --batching_parameters_file=/config/batching.config
            - --monitoring_config_file=/config/monitoring.config
            - --rest_api_timeout_in_ms=60000
          env:
            - {name: TF_ENABLE_ONEDNN_OPTS, value: "1"}
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: rest, containerPort: 8501}
          # Serving opens its ports only after it has loaded and warmed up the model.
          startupProbe:
            httpGet: {path: /v1/models/translator, port: rest}
            periodSeconds: 5
            failureThreshold: 60
          # The metadata answers only while a version is loaded.
          readinessProbe:
            httpGet: {path: /v1/models/translator/metadata, port: rest}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: grpc}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}  # Two versions are loaded during a roll-out.
          volumeMounts:
            - {name: export, mountPath: /models/translator, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true}
      volumes:
        - name: export
          persistentVolumeClaim: {claimName: translator-export, readOnly: true}
        - name: config
          configMap: {name: translator-config}
---
apiVersion: v1
kind: Service
metadata:
  name: translator
spec:
  selector: {app: translator}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: rest, port: 8501, targetPort: rest}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: translator
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: translator}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
