// Package revision keeps a set's history, as ControllerRevisions.
//
// A revision is the part of the spec that shapes objects. Counts, pauses and
// policies are not part of it: changing those makes no new revision.
package revision

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	kjson "sigs.k8s.io/json"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// Format is the version of Content, and the value of names.RevisionFormatLabel.
const Format = "1"

// Content is the data of a ControllerRevision.
type Content struct {
	RevisionHistoryLimit *int32                    `json:"revisionHistoryLimit,omitempty"`
	WorkloadTemplate     v1alpha1.WorkloadTemplate `json:"workloadTemplate"`
	// Topology has the counts that the pools had at the time, for an undo that brings a pool back.
	Topology           v1alpha1.Topology   `json:"topology"`
	Overlays           []v1alpha1.Overlay  `json:"overlays,omitempty"`
	Resources          []v1alpha1.Resource `json:"resources,omitempty"`
	AllowUnknownFields bool                `json:"allowUnknownFields,omitempty"`
}

// contentOf takes the set with its nulls restored: the annotation that they come from will not last.
func contentOf(set *v1alpha1.YurtAppSet) Content {
	set, _ = render.RestoreNulls(set)
	return Content{
		RevisionHistoryLimit: set.Spec.RevisionHistoryLimit, WorkloadTemplate: set.Spec.WorkloadTemplate,
		Topology: set.Spec.Topology, Overlays: set.Spec.Overlays, Resources: set.Spec.Resources,
		AllowUnknownFields: set.Annotations[names.AllowUnknownFieldsAnnotation] == "true",
	}
}

// encode sorts all keys, as the API server does when it patches. A revision's
// data is immutable, and is compared byte by byte.
func (c Content) encode() []byte {
	// Pool by pool, since decoded they take many times the room.
	pools := make([]any, len(c.Topology.Pools))
	for i := range pools {
		pools[i] = json.RawMessage(overlay.Encode(decoded(&c.Topology.Pools[i])))
	}
	c.Topology.Pools = nil
	content := decoded(c)
	if len(pools) > 0 {
		overlay.Ensure(content, "topology")["pools"] = pools
	}
	return overlay.Encode(content)
}

func decoded(value any) (object overlay.Object) {
	data, err := json.Marshal(value)
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(data, &object)
	}
	if err != nil {
		panic(fmt.Sprintf("a set that came from JSON has no JSON form: %v", err))
	}
	return object
}

// Name returns the name of the set's present revision.
func Name(set *v1alpha1.YurtAppSet) string {
	content := contentOf(set)
	content.Topology.Pools = slices.Clone(content.Topology.Pools)
	for i := range content.Topology.Pools {
		copyCounts(&content.Topology.Pools[i], &v1alpha1.Pool{})
	}
	// With the UID, a set that is made again does not meet its forerunner's revisions.
	return names.Revision(set.Name, append(content.encode(), set.UID...))
}

func copyCounts(to, from *v1alpha1.Pool) {
	to.Replicas, to.Weight, to.MinReplicas, to.MaxReplicas, to.Paused = from.Replicas, from.Weight, from.MinReplicas, from.MaxReplicas, from.Paused
}

// Restore returns the set as a revision has it, with the set's present counts, pauses and policies.
func Restore(set *v1alpha1.YurtAppSet, revision *appsv1.ControllerRevision) (*v1alpha1.YurtAppSet, error) {
	var content Content
	if err := kjson.UnmarshalCaseSensitivePreserveInts(revision.Data.Raw, &content); err != nil {
		return nil, fmt.Errorf("reading ControllerRevision %s: %w", revision.Name, err)
	}
	present := map[string]*v1alpha1.Pool{}
	for i := range set.Spec.Topology.Pools {
		present[set.Spec.Topology.Pools[i].Name] = &set.Spec.Topology.Pools[i]
	}
	for i := range content.Topology.Pools {
		if pool := &content.Topology.Pools[i]; present[pool.Name] != nil {
			copyCounts(pool, present[pool.Name])
		}
	}

	restored := &v1alpha1.YurtAppSet{TypeMeta: set.TypeMeta, ObjectMeta: set.ObjectMeta, Spec: set.Spec}
	spec := &restored.Spec
	spec.RevisionHistoryLimit, spec.WorkloadTemplate = content.RevisionHistoryLimit, content.WorkloadTemplate
	spec.Topology, spec.Overlays, spec.Resources = content.Topology, content.Overlays, content.Resources
	restored.Annotations = map[string]string{}
	maps.Copy(restored.Annotations, set.Annotations)
	delete(restored.Annotations, corev1.LastAppliedConfigAnnotation) // Its nulls are those of another revision.
	delete(restored.Annotations, names.AllowUnknownFieldsAnnotation)
	if content.AllowUnknownFields {
		restored.Annotations[names.AllowUnknownFieldsAnnotation] = "true"
	}
	return restored, nil
}
