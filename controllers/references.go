package controllers

import (
	"bytes"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/llm-resilience/operator/internal/injected"
	"github.com/llm-resilience/operator/internal/sidecar/config"
)

// resolveReferences finds the first Secret, ConfigMap or key that is missing. It reads the API
// server each time: a watch would need the right to list every Secret.
func (r *reconciler) resolveReferences(ctx context.Context, namespace string, c *config.Config) conditionDetail {
	if c == nil {
		return notRendered.withoutDetail()
	}
	kinds := []struct {
		injected.Source

		missing reason
		read    func(context.Context, client.ObjectKey) (map[string][]byte, error)
	}{
		{injected.Secrets, secretNotFound, r.readSecret},
		{injected.ConfigMaps, configMapNotFound, r.readConfigMap},
	}
	for _, kind := range kinds {
		for _, name := range kind.ListNames(c) {
			data, err := kind.read(ctx, client.ObjectKey{Namespace: namespace, Name: name})
			if client.IgnoreNotFound(err) != nil {
				return referenceUnreadable.withDetail(err.Error())
			}
			for _, provider := range c.Providers {
				switch ref := kind.Ref(&provider); {
				case ref == nil || ref.Name != name:
				case apierrors.IsNotFound(err):
					return kind.missing.withDetail(fmt.Sprintf("%q, for provider %q", name, provider.Name))
				case len(bytes.TrimSpace(data[ref.Key])) == 0:
					return keyNotFound.withDetail(fmt.Sprintf("%q in %s %q, for provider %q", ref.Key, kind.Kind, name, provider.Name))
				}
			}
		}
	}
	return resolved.withoutDetail()
}

func (r *reconciler) readSecret(ctx context.Context, key client.ObjectKey) (map[string][]byte, error) {
	var secret corev1.Secret
	err := r.apiReader.Get(ctx, key, &secret)
	return secret.Data, err
}

func (r *reconciler) readConfigMap(ctx context.Context, key client.ObjectKey) (map[string][]byte, error) {
	var configMap corev1.ConfigMap
	err := r.apiReader.Get(ctx, key, &configMap)
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for name, text := range configMap.Data {
		data[name] = []byte(text)
	}
	return data, err
}
