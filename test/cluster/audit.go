package cluster

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// auditPolicy records the manager's writes, but for the renewals of its Lease and the access
// reviews, which store nothing.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    resources: [{group: coordination.k8s.io}, {group: authorization.k8s.io}]
  - level: Metadata
    users: ["` + ManagerAccount + `"]
    verbs: [create, update, patch, delete, deletecollection]
`

// Write is one attempt of a manager to change an object.
type Write struct {
	Verb   string
	Object struct{ Resource, Namespace, Name string } `json:"objectRef"`
}

func (c *Cluster) getAuditLogPath() string { return filepath.Join(c.dir, "audit.log") }

func (c *Cluster) enableAudit(server *envtest.APIServer) error {
	policy := filepath.Join(c.dir, "audit.yaml")
	server.Configure().Set("audit-policy-file", policy).Set("audit-log-path", c.getAuditLogPath())
	return os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// ListManagerWrites lists what the managers have tried to write so far, from the API server's audit log.
func (c *Cluster) ListManagerWrites() (writes []Write, err error) {
	log, err := os.ReadFile(c.getAuditLogPath())
	if err != nil {
		return nil, err
	}
	// The last line may be half written.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var write Write
		if err := json.Unmarshal(line, &write); err != nil {
			return nil, err
		}
		writes = append(writes, write)
	}
	return writes, nil
}
