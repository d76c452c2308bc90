package controllers

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/llm-resilience/operator/internal/injected"
)

const (
	pageSize = 250
	// idleFactor keeps scanning to a twentieth of the time, however large the cluster.
	idleFactor = 20
)

// workloadScanner finds the objects that reference a policy. Annotations cannot be selected, and a watch of
// every workload and pod would keep them all in memory, so it reads them a page at a time.
type workloadScanner struct {
	apiReader  client.Reader
	namespaces []string
	interval   time.Duration
	notifier   notifier

	// references is nil until the first scan ends.
	references atomic.Pointer[referencesByPolicy]
}

// referencesByPolicy lists, for each policy, the objects that reference it.
type referencesByPolicy map[client.ObjectKey][]policyReference

// Start implements manager.Runnable.
func (s *workloadScanner) Start(ctx context.Context) error {
	for {
		start := time.Now()
		found, err := s.scan(ctx)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot look for annotated workloads")
		}
		// A failure of the first scan must not block the status forever.
		if err == nil || s.references.Load() == nil {
			s.publishReferences(ctx, found)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(s.interval, idleFactor*time.Since(start))):
		}
	}
}

func (s *workloadScanner) scan(ctx context.Context) (referencesByPolicy, error) {
	namespaces := s.namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	unlabeled, err := labels.Parse("!" + injected.Label)
	if err != nil {
		return nil, err
	}
	found := referencesByPolicy{}
	for _, namespace := range namespaces {
		for _, kind := range []client.ObjectList{
			&appsv1.DeploymentList{}, &appsv1.StatefulSetList{}, &appsv1.DaemonSetList{}, &batchv1.JobList{}, &batchv1.CronJobList{},
		} {
			if err := s.collectReferences(ctx, found, kind, client.ListOptions{Namespace: namespace}); err != nil {
				return found, err
			}
		}
		pods := &metav1.PartialObjectMetadataList{APIVersion: "v1", Kind: "PodList"}
		if err := s.collectReferences(ctx, found, pods,
			client.ListOptions{Namespace: namespace, LabelSelector: unlabeled, FieldSelector: unfinishedPods}); err != nil {
			return found, err
		}
	}
	return found, nil
}

func (s *workloadScanner) collectReferences(ctx context.Context, found referencesByPolicy, kind client.ObjectList, options client.ListOptions) error {
	options.Limit = pageSize
	for {
		page := kind.DeepCopyObject().(client.ObjectList)
		if err := s.apiReader.List(ctx, page, new(options)); err != nil {
			return err
		}
		err := meta.EachListItem(page, func(object runtime.Object) error {
			if reference, ok := getPolicyReference(object.(client.Object)); ok {
				found[reference.policy] = append(found[reference.policy], reference)
			}
			return nil
		})
		if options.Continue = page.GetContinue(); err != nil || options.Continue == "" {
			return err
		}
	}
}

func (s *workloadScanner) publishReferences(ctx context.Context, found referencesByPolicy) {
	before := referencesByPolicy{}
	if old := s.references.Swap(&found); old != nil {
		before = *old
	}
	for _, side := range []referencesByPolicy{before, found} {
		for policy := range side {
			if !reflect.DeepEqual(before[policy], found[policy]) {
				s.notifier.enqueue(ctx, policy)
			}
		}
	}
}

// findWithoutSidecar names the objects that reference a policy and have none of its pods. The scan may
// be a minute old, so those that a message would name are read again.
func (s *workloadScanner) findWithoutSidecar(ctx context.Context, policy client.ObjectKey, pods []corev1.Pod) (names []string, scanned bool, err error) {
	found := s.references.Load()
	if found == nil {
		return nil, false, nil
	}
	for _, reference := range (*found)[policy] {
		if slices.ContainsFunc(pods, reference.isSatisfiedBy) {
			continue
		}
		isCurrent := true
		if len(names) < maxNames {
			if isCurrent, err = reference.isCurrent(ctx, s.apiReader); err != nil {
				return nil, true, err
			}
		}
		if isCurrent {
			names = append(names, reference.String())
		}
	}
	return names, true, nil
}
