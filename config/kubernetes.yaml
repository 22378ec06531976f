# Set the image and the brokers, then: kubectl apply -f config/kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: cdc-sieve-rules
data:
  rules.yaml: |
    topics:
      shop.public.*:
    tables:
      public.orders:
        skipped.operations: d
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cdc-sieve
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: cdc-sieve
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cdc-sieve
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: cdc-sieve
          image: registry.example.com/cdc-sieve:0.1.0
          env:
            - name: SIEVE_BROKERS
              value: kafka:9092
            - name: SIEVE_RULES_FILE
              value: /etc/cdc-sieve/rules.yaml
          ports:
            - name: http
              containerPort: 6066
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 192Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # The whole directory: a subPath mount never sees a changed ConfigMap.
            - name: rules
              mountPath: /etc/cdc-sieve
              readOnly: true
      volumes:
        - name: rules
          configMap:
            name: cdc-sieve-rules
---
apiVersion: v1
kind: Service
metadata:
  name: cdc-sieve
  labels:
    app.kubernetes.io/name: cdc-sieve
spec:
  # Each replica counts only its own partitions, so Prometheus must scrape them all, ready or not.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: cdc-sieve
  ports:
    - name: http
      port: 6066
      targetPort: http
