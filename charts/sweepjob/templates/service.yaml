apiVersion: v1
kind: Service
metadata:
  {{- include "sweepjob.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "sweepjob.selectorLabels" . | nindent 4 }}
  ports:
    - {name: reports, port: 8080, targetPort: reports, appProtocol: http}
    - {name: metrics, port: 8081, targetPort: metrics, appProtocol: http}
