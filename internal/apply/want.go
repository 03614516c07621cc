package apply

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// Want is one object that should exist.
type Want struct {
	Pool   string
	Object render.Object
	// Replicas and HistoryLimit are as the set states them, or nil.
	Replicas, HistoryLimit *int32
	// Autoscaled is whether a HorizontalPodAutoscaler targets the object.
	Autoscaled bool
}

// WorkloadOf returns what is wanted of a pool's workload. autoscaled is whether a live autoscaler targets it.
func WorkloadOf(pool *render.Pool, autoscaled bool) Want {
	return Want{Pool: pool.Name, Object: pool.Workload, Replicas: pool.Replicas, HistoryLimit: pool.RevisionHistoryLimit, Autoscaled: autoscaled || pool.Autoscaled}
}

// version differs between two Wants that would be applied differently.
type version struct {
	hash       string
	replicas   int64
	autoscaled bool
}

func (w Want) version() version {
	if w.Replicas == nil {
		return version{hash: w.Object.Hash, replicas: -1}
	}
	return version{w.Object.Hash, int64(*w.Replicas), w.Autoscaled}
}

func (w Want) scalable() bool {
	kind := v1alpha1.TemplateType(w.Object.Kind.Kind)
	return kind == v1alpha1.DeploymentTemplateType || kind == v1alpha1.StatefulSetTemplateType
}

// manifest returns what to apply to live, which is nil for a creation. It is
// the rendered object, but for the few fields that depend on what is there.
func (w Want) manifest(live client.Object) *unstructured.Unstructured {
	manifest := w.Object.Decode()
	spec, _ := manifest.Object["spec"].(map[string]any)

	if w.scalable() {
		stamp := w.replicasStamp(live)
		delete(spec, "replicas")
		if enforced(stamp) {
			spec["replicas"] = int64(*w.Replicas)
		}
		// The renderer has made this map, for the hash.
		manifest.Object["metadata"].(map[string]any)["annotations"].(map[string]any)[names.ReplicasAnnotation] = stamp
	}

	// The server copies each of these two fields into the other if that is empty.
	// Unless we own both, the twin brings a removed serviceAccountName back.
	if pod, _, _ := unstructured.NestedFieldNoCopy(spec, "template", "spec"); pod != nil {
		if pod := pod.(map[string]any); pod["serviceAccountName"] != nil {
			pod["serviceAccount"] = pod["serviceAccountName"]
		}
	}

	// Older API servers refuse a change to this field of a StatefulSet, and
	// merely to stop stating it would be a change, back to the default.
	if limit := historyLimit(live); limit != nil && (spec["revisionHistoryLimit"] != nil || *limit != defaultHistoryLimit) {
		spec["revisionHistoryLimit"] = int64(*limit)
	}

	if live != nil {
		manifest.SetUID(live.GetUID())
	} else {
		// Apply is an upsert. A version that nothing has is ignored on creation, and
		// is a conflict if someone else has taken the name since we looked.
		manifest.SetResourceVersion("1")
	}
	return manifest
}

const defaultHistoryLimit = 10

func historyLimit(live client.Object) *int32 {
	if statefulSet, ok := live.(*appsv1.StatefulSet); ok {
		return statefulSet.Spec.RevisionHistoryLimit
	}
	return nil
}

// Warnings names the rendered values that are not applied to live.
func (w Want) Warnings(live client.Object) []render.Finding {
	var warnings []render.Finding
	warn := func(source render.Source, message string) {
		warnings = append(warnings, render.Finding{Pool: w.Pool, Source: source, Problem: overlay.Problem{Message: message}})
	}
	if w.Replicas != nil && w.Autoscaled {
		warn(render.SourceReplicas, "a HorizontalPodAutoscaler scales this workload, so the set's count is used only to create it")
	}
	if limit := historyLimit(live); limit != nil && w.HistoryLimit != nil && *w.HistoryLimit != *limit {
		warn("revisionHistoryLimit", fmt.Sprintf("stays %d, since it is never changed on a live StatefulSet", *limit))
	}
	if live != nil && live.GetAnnotations()[names.ClaimsRetainedAnnotation] == "true" {
		warn("persistentVolumeClaimRetentionPolicy", "stays Retain, as it was when the StatefulSet was adopted; to have its claims deleted, annotate it with "+
			names.AdoptByAnnotation+"=<set>/<pool>")
	}
	return warnings
}
