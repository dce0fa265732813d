package fetch

// Programs other than Kubernetes itself. The versions of Go tools repeat those
// in hack/tools, and only decide whether a copy on PATH will do.
var (
	Etcd    = First(OnPath("etcd", "3.6.17", "--version"), GoTool("etcd", "go.etcd.io/etcd/server/v3", "etcd"))
	Etcdctl = First(OnPath("etcdctl", "3.6.17", "version"), GoTool("etcd", "go.etcd.io/etcd/etcdctl/v3", "etcdctl"))
	Etcdutl = First(OnPath("etcdutl", "3.6.17", "version"), GoTool("etcd", "go.etcd.io/etcd/etcdutl/v3", "etcdutl"))
	Kwok    = First(OnPath("kwok", "0.8.0", "--version"), GoTool("kwok", "sigs.k8s.io/kwok/cmd/kwok", "kwok"))
	Helm    = Conda("kubernetes-helm=3.19.0").Join("bin/helm")
	Helm4   = Conda("kubernetes-helm=4.2.0").Join("bin/helm")
	CoreDNS = First(OnPath("coredns", coreDNSVersion, "-version"), Conda("coredns="+coreDNSVersion).Join("bin/coredns"))
	// JDK is conda-forge's, because Debian's links to files in /etc and so works only once it is installed.
	JDK = Conda("openjdk=" + JDKVersion)
	// Kafka is a directory of jars.
	Kafka = MavenClasspath("org.apache.kafka:kafka_2.13:4.4.0", "org.slf4j:slf4j-simple:1.7.36")

	// Busybox is statically linked. Its place depends on the Debian release.
	Busybox = First(Debian("busybox-static").Join("usr/bin/busybox"), Debian("busybox-static").Join("bin/busybox"))
	// ContainerRuntime is a root directory with containerd, runc and the CNI plugins.
	ContainerRuntime = Debian("containerd", "runc", "containernetworking-plugins")
	// Nftables is a root directory with nft, and the libraries that a minimal Debian lacks.
	Nftables = Debian("nftables", "libnftables1", "libnftnl11", "libmnl0", "libxtables12", "libjansson4", "libedit2",
		"libbsd0")
)

const coreDNSVersion = "1.8.4"

// JDKVersion is that of JDK.
const JDKVersion = "17.0.18"
