package v1alpha1

// PolicyAnnotation names the policy to follow, on a pod, a pod template or a workload.
const PolicyAnnotation = Group + "/policy"

// Names in an injected pod.
const (
	// SidecarName is the name of the injected container.
	SidecarName = "llm-resilience"
	// AdminPortName is the name of the sidecar's port that serves /healthz, /metrics and /status.
	AdminPortName = "llmrp-admin"
)
