# Lets an overlay's `images:` override the sidecar's image just as it does the manager's.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
