package chaos

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/poolpatch/poolpatch/test/cluster"
)

// The faults of the proxy.
const (
	tooManyRequests = "429"
	internalError   = "500"
	timeOut         = "time-out"
	lostReply       = "lost reply"
	delayedWatch    = "delayed watch"
)

// longestDelay is how far a watch can be made to lag.
const longestDelay = 1500 * time.Millisecond

// proxy stands between the operators and the API server, on loopback.
type proxy struct {
	kubeconfig string
	tally      *tally
	// onWrite sees each write that is no dry run, before the API server does.
	onWrite func(method, path string, body []byte)
	forward *httputil.ReverseProxy

	mu     sync.Mutex
	random *rand.Rand
	calm   bool
}

func startProxy(t *testing.T, local *cluster.Cluster, tally *tally, onWrite func(method, path string, body []byte)) *proxy {
	p := &proxy{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), tally: tally, onWrite: onWrite, random: rand.New(rand.NewPCG(*seed, 1))}
	p.forward = httputil.NewSingleHostReverseProxy(must(url.Parse(local.Config.Host)))
	p.forward.Transport = must(rest.TransportFor(rest.AnonymousClientConfig(local.Config))) // The operator's own token goes through.
	p.forward.FlushInterval, p.forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	p.forward.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }

	server := httptest.NewUnstartedServer(p)
	server.Config.ErrorLog = p.forward.ErrorLog
	server.StartTLS()
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })

	config := must(clientcmd.LoadFromFile(local.OperatorKubeconfig()))
	for _, c := range config.Clusters {
		c.Server, c.CertificateAuthorityData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	}
	check(clientcmd.WriteToFile(*config, p.kubeconfig))
	return p
}

func (p *proxy) calmDown() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calm = true
}

// draw returns one of the faults, with the given odds, or "". It also draws how long the fault lasts.
func (p *proxy) draw(odds float64, faults ...string) (string, time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.calm || p.random.Float64() >= odds {
		return "", 0
	}
	fault := faults[p.random.IntN(len(faults))]
	p.tally.fault(fault)
	return fault, time.Duration(p.random.Int64N(int64(longestDelay)))
}

func (p *proxy) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	if request.URL.Query().Get("watch") == "true" {
		p.forward.ServeHTTP(&laggard{ResponseWriter: response, proxy: p}, request)
		return
	}
	fault, lasts := p.draw(0.12, tooManyRequests, internalError, timeOut, lostReply)
	switch fault {
	case tooManyRequests:
		refuse(response, apierrors.NewTooManyRequests("injected", 0))
		return
	case internalError:
		refuse(response, apierrors.NewInternalError(fmt.Errorf("injected")))
		return
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	if request.Body = io.NopCloser(bytes.NewReader(body)); request.Method != http.MethodGet && !request.URL.Query().Has("dryRun") {
		p.onWrite(request.Method, request.URL.Path, body)
	}
	if fault == "" {
		p.forward.ServeHTTP(response, request)
		return
	}
	// The request is carried out, and the operator never learns of it.
	if p.forward.ServeHTTP(httptest.NewRecorder(), request); fault == lostReply {
		panic(http.ErrAbortHandler)
	}
	<-time.After(lasts)
	refuse(response, apierrors.NewTimeoutError("injected", 0))
}

func refuse(response http.ResponseWriter, err *apierrors.StatusError) {
	status := err.ErrStatus
	status.APIVersion, status.Kind = "v1", "Status"
	response.Header().Set("Content-Type", "application/json")
	response.WriteHeader(int(status.Code))
	_ = json.NewEncoder(response).Encode(status) // The operator may have been killed meanwhile.
}

// laggard holds back a watch now and then. It lets it catch up in between, so delays do not add up.
type laggard struct {
	http.ResponseWriter
	proxy *proxy
	until time.Time
}

func (l *laggard) Write(data []byte) (int, error) {
	if time.Since(l.until) > longestDelay {
		if fault, lasts := l.proxy.draw(0.1, delayedWatch); fault != "" {
			l.until = <-time.After(lasts)
		}
	}
	return l.ResponseWriter.Write(data)
}

func (l *laggard) Unwrap() http.ResponseWriter { return l.ResponseWriter }
