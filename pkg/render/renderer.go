package render

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

var workloadTypes = map[v1alpha1.TemplateType]runtime.Object{
	v1alpha1.DeploymentTemplateType:  &appsv1.Deployment{},
	v1alpha1.StatefulSetTemplateType: &appsv1.StatefulSet{},
}

// renderer holds what is worked out once for a set, and shared by its pools.
type renderer struct {
	set      *v1alpha1.YurtAppSet
	kind     k8sschema.GroupVersionKind
	merger   overlay.Merger
	selector labels.Selector
	// template is nil if it could not be read at all.
	template overlay.Object
	// lastApplied is the pools as the user wrote them, if the set came by plain kubectl apply.
	lastApplied map[string]*v1alpha1.Pool
	shared      findings
}

func newRenderer(set *v1alpha1.YurtAppSet) *renderer {
	raw, kind := set.Spec.WorkloadTemplate.Chosen()
	r := &renderer{set: set, kind: appsv1.SchemeGroupVersion.WithKind(string(kind)), lastApplied: lastAppliedPools(set)}
	if raw == nil {
		r.shared.fail(SourceTemplate, "", "spec.workloadTemplate has no template")
		return r
	}
	r.merger = overlay.Merger{
		Type:               schema.Of(workloadTypes[kind]),
		AllowUnknownFields: set.Annotations[names.AllowUnknownFieldsAnnotation] == "true",
	}
	if r.readSelector() {
		r.readTemplate(raw)
	}
	return r
}

func (r *renderer) readSelector() bool {
	selector, err := metav1.LabelSelectorAsSelector(r.set.Spec.Selector)
	if err != nil {
		r.shared.fail(SourceSelector, "", "%v", err)
		return false
	}
	requirements, _ := selector.Requirements()
	if len(requirements) == 0 {
		r.shared.fail(SourceSelector, "", "must have matchLabels or matchExpressions")
		return false
	}
	if _, fixed := r.set.Spec.Selector.MatchLabels[names.PoolLabel]; fixed {
		r.shared.fail(SourceSelector, "", "cannot have the label %s, which is set for each pool", names.PoolLabel)
		return false
	}
	r.selector = selector
	return true
}

func (r *renderer) readTemplate(raw *runtime.RawExtension) {
	template, err := overlay.Decode(raw.Raw)
	if err != nil {
		r.shared.fail(SourceTemplate, "", "%v", err)
		return
	}
	r.dropPasted(&r.shared, SourceTemplate, template)
	template, report := r.merger.Check(template)
	r.shared.add(SourceTemplate, report)

	foldServiceAccount(template)
	r.checkSelectorLabels(&r.shared, SourceTemplate, nil, template, r.set.Spec.Selector.MatchLabels)
	if limit := r.set.Spec.RevisionHistoryLimit; limit != nil {
		ensure(template, "spec")["revisionHistoryLimit"] = int64(*limit)
	}
	r.template = template
}
