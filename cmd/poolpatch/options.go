package main

import (
	"flag"

	"sigs.k8s.io/controller-runtime/pkg/log/zap"
)

type options struct {
	metricsAddress string
	metricsSecure  bool
	probeAddress   string
	leaderElect    bool
	version        bool
	log            zap.Options
}

func (o *options) bind(flags *flag.FlagSet) {
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "0", "Where to serve metrics, such as :8443. 0 is off.")
	flags.BoolVar(&o.metricsSecure, "metrics-secure", true, "Serve metrics over HTTPS, and only to those whom the API server allows to get /metrics.")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz. 0 is off.")
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "Work only while holding a lease, so that several replicas can run.")
	flags.BoolVar(&o.version, "version", false, "Print the version and exit.")
	o.log.BindFlags(flags)
}
