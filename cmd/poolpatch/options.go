package main

import (
	"flag"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// off is the address that turns a server off.
const off = "0"

type options struct {
	api            schema.GroupVersion
	metricsAddress string
	metricsSecure  bool
	probeAddress   string
	pprofAddress   string
	webhookAddress string
	webhookName    string
	leaderElect    bool
	leaseName      string
	ownNamespace   string
	namespaces     []string
	version        bool
	log            zap.Options
}

func (o *options) bind(flags *flag.FlagSet) {
	o.api = v1alpha1.GroupVersion
	flags.Func("api-group", "The API `group` of the sets: apps.openyurt.io, which is the default, or apps.poolpatch.dev, to run beside OpenYurt.", func(group string) (err error) {
		o.api, err = v1alpha1.InGroup(group)
		return err
	})
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", off, "Where to serve metrics, such as :8443. 0 is off.")
	flags.BoolVar(&o.metricsSecure, "metrics-secure", true, "Serve metrics over HTTPS, and only to those whom the API server allows to get /metrics.")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz. 0 is off.")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", off, "Where to serve Go's profiles, to anyone who can reach it, such as 127.0.0.1:6060. 0 is off.")
	flags.StringVar(&o.webhookAddress, "webhook-bind-address", off, "Where to serve the validating webhook, such as :9443. 0 is off.")
	flags.StringVar(&o.webhookName, "webhook-name", "poolpatch-webhook", "The name of the webhook's Service, Secret and ValidatingWebhookConfiguration.")
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "Work only while holding a lease, so that several replicas can run.")
	flags.StringVar(&o.leaseName, "leader-election-id", "poolpatch", "The name of that lease.")
	flags.StringVar(&o.ownNamespace, "own-namespace", "", "Where the lease and the webhook's Secret are. By default the pod's namespace, or else poolpatch-system.")
	flags.Func("namespace", "Watch only these `namespaces`, separated by commas. By default all are watched.", o.addNamespaces)
	flags.BoolVar(&o.version, "version", false, "Print the version and exit.")
	o.log.BindFlags(flags)
}

func (o *options) addNamespaces(list string) error {
	for namespace := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return fmt.Errorf("%q cannot be the name of a namespace", namespace)
		}
		o.namespaces = append(o.namespaces, namespace)
	}
	return nil
}
