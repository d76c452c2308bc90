//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/llm-resilience/operator/test/check"
)

func TestPolicyWriter_NeedsAccessToSecrets(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	grant := func(role, verbs, resource string) {
		f.kubectl("create", "role", role, "--verb", verbs, "--resource", resource)
		f.kubectl("create", "rolebinding", role, "--role", role, "--user", "writer")
	}
	write := func() error { return f.apply(f.formatPolicy(), "--as", "writer") }

	grant("policies", "get,create", "llmresiliencepolicies")
	poller.WaitUntil(t, "the rejection names the Secret", func() error {
		err := write()
		if err == nil {
			t.Fatal("the policy was admitted")
		}
		return check.Contains(err.Error(), fmt.Sprintf("may not get the Secret %q", secretName))
	})

	grant("keys", "get", "secrets")
	poller.WaitUntil(t, "the policy is admitted", write)
}

func TestManager_CannotChangePodImage(t *testing.T) {
	t.Parallel()
	f := newProtectedFixture(t, 1)
	asManager := []string{"--namespace", f.namespace, "--as", "system:serviceaccount:" + operatorNamespace + ":" + managerName}
	check.NoError(t, check.Contains(mustRun(t, "kubectl", append(asManager, "auth", "can-i", "patch", "pods")...), "yes"))

	output, err := runCommand("", "kubectl", append(asManager, "set", "image", "pod/"+f.getAgentName(), "agent="+*providerImage)...)
	if err == nil {
		t.Fatal("the image was changed")
	}
	check.NoError(t, check.Contains(output, "ValidatingAdmissionPolicy"))
}
