package cluster

import (
	"context"
	"path/filepath"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/llm-resilience/operator/api/v1alpha1"
	"github.com/llm-resilience/operator/internal/webhook/certs"
	"github.com/llm-resilience/operator/test/check"
)

const (
	loopback = "127.0.0.1"
	// waitTimeout bounds each wait. It is long for the sake of loaded machines.
	waitTimeout = 2 * time.Minute
	// ManagerAccount is the user name of the manager's service account.
	ManagerAccount = "system:serviceaccount:" + Namespace + ":llm-resilience-manager"
)

// Poller waits for the API server and the manager.
var Poller = check.Poller{Timeout: waitTimeout, MaxInterval: 50 * time.Millisecond}

func (c *Cluster) install(ctx context.Context) (err error) {
	apply := []string{"apply", "-k", filepath.Join(c.Root, "config", "default")}
	if c.options.Manifests != "" {
		apply = []string{"apply", "-f", "-"}
	}
	if _, err := c.Kubectl(ctx, c.options.Manifests, apply...); err != nil {
		return err
	}
	// With no kube-proxy, the Service must name the manager's host. TLS still checks the Service's own name.
	_, err = c.Kubectl(ctx, "", "patch", "service", certs.WebhookName, "--namespace", Namespace, "--type", "merge", "--patch",
		`{"spec": {"type": "ExternalName", "externalName": "`+loopback+`"}}`)
	if err != nil {
		return err
	}
	if c.account, err = c.AddUser(ManagerAccount, "system:serviceaccounts"); err != nil {
		return err
	}
	return Poller.Poll(ctx, "the CRD", func() error { return c.Client.List(ctx, &v1alpha1.LLMResiliencePolicyList{}) })
}

// RouteWebhooks sends the API server's webhook calls to one manager, and waits until they arrive.
func (c *Cluster) RouteWebhooks(ctx context.Context, manager *Manager) error {
	err := Poller.Poll(ctx, "the webhook configurations", func() error {
		var mutating admissionv1.MutatingWebhookConfiguration
		var validating admissionv1.ValidatingWebhookConfiguration
		for _, configuration := range []client.Object{&mutating, &validating} {
			if err := c.Client.Get(ctx, client.ObjectKey{Name: certs.WebhookName}, configuration); err != nil {
				return err
			}
		}
		for _, webhook := range mutating.Webhooks {
			*webhook.ClientConfig.Service.Port = manager.webhookPort
		}
		for _, webhook := range validating.Webhooks {
			*webhook.ClientConfig.Service.Port = manager.webhookPort
		}
		// The validating one goes last, as it is the one that is tried below.
		if err := c.Client.Update(ctx, &mutating); err != nil {
			return err
		}
		return c.Client.Update(ctx, &validating)
	})
	if err != nil {
		return err
	}
	return Poller.Poll(ctx, "the webhooks", func() error { return c.TryWebhook(ctx) })
}

// TryWebhook makes the API server call the manager, and stores nothing.
func (c *Cluster) TryWebhook(ctx context.Context) error {
	return c.Client.Create(ctx, &v1alpha1.LLMResiliencePolicy{
		Namespace: metav1.NamespaceDefault, GenerateName: "probe-",
		Spec: v1alpha1.LLMResiliencePolicySpec{Providers: []v1alpha1.Provider{{Name: "openai", Type: v1alpha1.OpenAI}}},
	}, client.DryRunAll)
}
