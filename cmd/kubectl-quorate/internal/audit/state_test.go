package audit

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func server(change func(*corev1.Container)) step {
	return edit(func(s *appsv1.StatefulSet) { change(&s.Spec.Template.Spec.Containers[0]) })
}

func gets(path string) step {
	return server(func(c *corev1.Container) { c.ReadinessProbe.HTTPGet = &corev1.HTTPGetAction{Path: path} })
}

func execs(command string) step {
	return server(func(c *corev1.Container) {
		c.ReadinessProbe.Exec = &corev1.ExecAction{Command: []string{"sh", "-c", command}}
	})
}

func variable(name, value string) step {
	return server(func(c *corev1.Container) { c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value}) })
}

func args(words ...string) step { return server(func(c *corev1.Container) { c.Args = words }) }

// labelled puts a label on the last pods.
func labelled(pods int, key, value string) step {
	return func(in *Inventory) {
		for _, p := range in.Pods[len(in.Pods)-pods:] {
			p.Labels[key] = value
		}
	}
}

func guardStatus(change func(*v1alpha1.QuorumGuardStatus)) step {
	return func(in *Inventory) { change(&last(in.Guards).Status) }
}

func sees(name string, health v1alpha1.Health, role v1alpha1.Role, message string) step {
	return guardStatus(func(s *v1alpha1.QuorumGuardStatus) {
		s.Members = append(s.Members, v1alpha1.MemberStatus{Name: name, Health: health, Role: role, Message: message})
	})
}

func condition(kind string, status metav1.ConditionStatus, reason v1alpha1.Reason, message string) step {
	return guardStatus(func(s *v1alpha1.QuorumGuardStatus) {
		s.Conditions = append(s.Conditions, metav1.Condition{
			Type:    kind,
			Status:  status,
			Reason:  string(reason),
			Message: message,
		})
	})
}

func degraded(reason v1alpha1.Reason, message string) step {
	return condition(v1alpha1.ConditionDegraded, metav1.ConditionTrue, reason, message)
}

var (
	lagging   = sees("db-1", v1alpha1.Unknown, "", "is far behind")
	unreached = all(sees("db-0", v1alpha1.Unknown, "", ""), sees("db-1", v1alpha1.Unknown, "", ""),
		degraded(v1alpha1.ReasonDriverUnreachable, "no member answers"))
)

func TestSystemsThatAreDown(t *testing.T) {
	const down, some = "db: SystemDown high", "db: MembersDown medium"
	on := func(image, placement string) step { return all(set("db", image, placement), one) }
	status := func(ready int32) step {
		return edit(func(s *appsv1.StatefulSet) {
			s.Status = appsv1.StatefulSetStatus{ObservedGeneration: 1, ReadyReplicas: ready}
		})
	}
	noPods := func(in *Inventory) { in.Pods = nil }
	fromFiles := func(in *Inventory) { in.FromFiles = true }
	play(t, map[string]scenario{
		"no quorum": {on("etcd", "a1! b1! c1"), down,
			"2 of 3. db-0 is not Ready; db-1 is not Ready. etcd needs 2"},
		"no pod":            {all(three, noPods, one), down, "db-0 has no pod"},
		"a lone server":     {set("db", "etcd", "a1!"), down, "describe pods"},
		"a standby is left": {on("spilo", "a1! b1! c1"), some, "needs one"},
		"unknown, some":     {on("shop", "a1! b1! c1"), some, ""},
		"unknown, all":      {on("shop", "a1! b1!"), "db: SystemDown medium", ""},
		"sealed, and Ready": {all(on("vault", "a1 b1 c1"), labelled(2, "vault-sealed", "true")), down, "db-2 is sealed"},
		"one is sealed": {all(on("openbao", "a1 b1 c1"), labelled(1, "openbao-sealed", "true")), some,
			"db-2 is sealed"},
		"unsealed":             {all(on("vault", "a1 b1 c1"), labelled(3, "vault-sealed", "false")), "", ""},
		"by status alone":      {all(three, one, status(1), offline), down, "db has 1 of 3 pods Ready"},
		"Ready by status":      {all(three, one, status(3), offline), "", ""},
		"a manifest":           {all(three, one, noPods, fromFiles), "", ""},
		"by the driver":        {all(three, one, whole, lagging), some, "db-1 is far behind"},
		"a driver with no say": {all(three, one, whole, unreached), "db: GuardDegraded medium", "no member answers"},
		"too few voters": {all(three, one, whole,
			condition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, v1alpha1.ReasonQuorumLost, "")),
			"db: GuardDegraded medium", "is not Available"},
		"an alarm": {all(three, one, whole, degraded(v1alpha1.ReasonSystemAlarm, "NOSPACE")), "db: GuardDegraded medium",
			"NOSPACE"},
	})
}

func TestSystemsBehindTheirTemplate(t *testing.T) {
	const stuck, due = "db: BehindTemplate medium", "db: BehindTemplate low"
	updated := all(labelled(3, appsv1.StatefulSetRevisionLabel, "new"), edit(func(s *appsv1.StatefulSet) {
		s.Status = appsv1.StatefulSetStatus{
			Replicas:        3,
			ReadyReplicas:   3,
			UpdatedReplicas: 1,
			CurrentRevision: "old",
			UpdateRevision:  "new",
		}
	}))
	behind := all(three, one, updated, labelled(2, appsv1.StatefulSetRevisionLabel, "old"))
	partition := edit(func(s *appsv1.StatefulSet) {
		s.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(2))}
	})
	paused := condition(v1alpha1.ConditionProgressing, metav1.ConditionFalse, v1alpha1.ReasonPaused, "it is paused")
	play(t, map[string]scenario{
		"up to date":       {all(three, one, updated), "", ""},
		"nothing rolls":    {behind, stuck, "2 of 3. Under OnDelete, nothing"},
		"by status alone":  {all(behind, offline), stuck, "2 of 3"},
		"a partition":      {all(behind, rolling, partition, whole), stuck, `"partition":0`},
		"a guard rolls":    {all(behind, whole), due, "--watch"},
		"a paused guard":   {all(behind, whole, paused), stuck, "it is paused"},
		"Kubernetes rolls": {all(behind, rolling), "db: RolloutIgnoresBudget medium, BehindTemplate low", "under way"},
	})
}

func TestOrderedReadyDeadlockNeedsAProbeThatNeedsAQuorum(t *testing.T) {
	const deadlock = "db: OrderedReadyDeadlock medium"
	of := func(image string, probe step) step { return all(set("db", image, "a1 b1 c1"), ordered, probe, one) }
	opens := func(port int32) step {
		return server(func(c *corev1.Container) {
			c.Ports = []corev1.ContainerPort{{Name: "clients", ContainerPort: port}}
			c.ReadinessProbe.TCPSocket = &corev1.TCPSocketAction{Port: intstr.FromString("clients")}
		})
	}
	atStart := server(func(c *corev1.Container) {
		c.StartupProbe = c.ReadinessProbe
		c.ReadinessProbe = &corev1.Probe{}
	})
	inZone := func(zone string) step {
		return all(set(zone, "etcd", zone+"1 "+zone+"2"), ordered, gets("/readyz"), service)
	}
	play(t, map[string]scenario{
		"a ping":               {of("mongo", execs("mongosh --eval db.adminCommand('ping')")), "", ""},
		"a script":             {of("etcd", execs("/scripts/ready.sh")), "", ""},
		"an open port":         {of("etcd", opens(2379)), "", ""},
		"a local read":         {of("etcd", gets("/health?serializable=true")), "", ""},
		"a linearizable read":  {of("etcd", execs("etcdctl endpoint health")), deadlock, ""},
		"ruok":                 {of("zookeeper", execs("echo ruok | nc localhost 2181")), "", ""},
		"srvr":                 {of("zookeeper", execs("echo srvr | nc localhost 2181 | grep Mode")), deadlock, ""},
		"unsealed":             {of("vault", execs("vault status")), "", ""},
		"a node that runs":     {of("rabbitmq", execs("rabbitmq-diagnostics ping")), "", ""},
		"a node that's booted": {of("rabbitmq", opens(5672)), deadlock, ""},
		"a leader":             {of("rqlite", gets("/readyz")), deadlock, ""},
		"no leader":            {of("rqlite", gets("/readyz?noleader")), "", ""},
		"one server":           {of("nats", gets("/healthz?js-server-only=true")), "", ""},
		"a startup probe":      {of("nats", all(gets("/healthz"), atStart)), deadlock, ""},
		"the first pods suffice": {all(inZone("a"), inZone("b"), set("c", "etcd", "c1"), service,
			limit("db", "image", "max 1")),
			"", ""},
	})
}

// kafka is three controllers in the given roles and three brokers, of one release.
func kafka(roles string) step {
	return all(set("ctl", "kafka", "a1 b1 c1"), variable("KAFKA_PROCESS_ROLES", roles), release("log"),
		set("brk", "kafka", "a1 b2 c2"), variable("KAFKA_PROCESS_ROLES", "broker"), release("log"))
}

var budgetEach = all(limit("ctl", "set=ctl", "max 1"), limit("brk", "set=brk", "max 1"))

func TestASidecarOfTheMakersMayProbeTheServer(t *testing.T) {
	beside := func(name, image string) step {
		return all(set("db", "redpanda", "a1 b1 c1"), noProbe, one, edit(func(s *appsv1.StatefulSet) {
			pod := &s.Spec.Template.Spec
			pod.Containers = append(pod.Containers, corev1.Container{Name: name, Image: image, ReadinessProbe: &corev1.Probe{}})
		}))
	}
	play(t, map[string]scenario{
		"its own":     {beside("sidecar", "redpanda-operator:1"), "", ""},
		"another's":   {beside("sidecar", "envoy:1"), "db: NoReadinessProbe medium", ""},
		"an exporter": {beside("metrics", "redpanda-exporter:1"), "db: NoReadinessProbe medium", ""},
	})
}

func TestBudgetsThatKeepAQuorumAndLoseShards(t *testing.T) {
	const loose = "db: BudgetTooLoose medium"
	fiveOf := func(image string) step { return set("db", image, "a1 b1 c1 a2 b2") }
	play(t, map[string]scenario{
		"ranges":  {all(fiveOf("cockroach"), rule("max 2")), loose, "three copies"},
		"queues":  {all(fiveOf("rabbitmq"), rule("max 2")), loose, ""},
		"streams": {all(fiveOf("nats"), rule("max 2")), loose, ""},
		"managers, data": {all(fiveOf("opensearch"), variable("node.roles", "cluster_manager,data"), rule("max 2")),
			loose, ""},
		"managers alone": {all(fiveOf("opensearch"), variable("node.roles", "cluster_manager"), rule("max 2")), "",
			""},
		"one at a time":          {all(fiveOf("cockroach"), one), "", ""},
		"a guard counts votes":   {all(fiveOf("cockroach"), guard("", "", "db"), offline), loose, `{"policy":"OneAtATime"}`},
		"a driver counts copies": {all(fiveOf("nats"), guard("nats", "", "db"), offline), "", ""},
		"controllers that are brokers": {all(kafka("controller,broker"), budgetEach),
			"brk: BudgetTooLoose medium; ctl: BudgetTooLoose medium", "2 of the 6 members"},
		"controllers alone": {all(kafka("controller"), budgetEach), "", ""},
		"one budget":        {all(kafka("controller,broker"), limit("db", "image", "max 1")), "", ""},
		"another release":   {all(kafka("controller,broker"), release("other"), budgetEach), "", ""},
	})
}

func TestForecastsGoByMoreThanReadiness(t *testing.T) {
	pair := func(primary, replicas string, sign step) step {
		return all(set("a", "valkey", primary), service, set("b", "valkey", replicas), service, sign,
			limit("db", "image", "max 1"))
	}
	flag := args("--replicaof", "a-0.peers", "6379")
	mode := variable("VALKEY_REPLICATION_MODE", "replica")
	absent := guardStatus(func(s *v1alpha1.QuorumGuardStatus) { s.AbsentVoters = []string{"db-3", "db-4"} })
	refuses := all(guardStatus(func(s *v1alpha1.QuorumGuardStatus) { s.DisruptionsAllowed = 0 }),
		condition(v1alpha1.ConditionDrainable, metav1.ConditionFalse, v1alpha1.ReasonBudgetSpent, "too few are healthy"))
	unasked := all(guard("etcd", "", "db"), reports(v1alpha1.ReasonNoWebhook))
	for name, test := range map[string]struct {
		given       step
		drain, zone Outcome
		says        string
	}{
		"a primary":         {pair("a1", "b1 c1", flag), Stops, Stops, "Writes stop until a-0"},
		"by its variable":   {pair("a1", "b1 c1", mode), Stops, Stops, "Writes stop until a-0"},
		"a replica":         {pair("b1", "a1 c1", flag), Fine, Fine, ""},
		"the first pod":     {all(set("db", "redis", "a1 b1 c1"), one), Stops, Stops, "db-0"},
		"by its label":      {all(set("db", "redis", "a1 b1 c1"), labelled(1, "role", "master"), one), Fine, Fine, ""},
		"with Sentinels":    {all(pair("a1", "b1 c1", flag), set("watch", "valkey-sentinel", "a2 b2 c2")), Fine, Fine, ""},
		"under an operator": {all(set("db", "redis", "a1 b1 c1"), operated, one), Fine, Fine, ""},
		"a member lags":     {all(three, one, whole, lagging, refuses), Blocks, LosesQuorum, "too few are healthy"},
		"under its own budget": {all(three, whole, guardsBudget("db-0,db-1,db-2", "min 2"), lagging, refuses), Blocks,
			LosesQuorum, ""},
		"and nobody asks": {all(three, one, unasked, lagging), LosesQuorum, LosesQuorum, "db-1 is far behind"},
		"the one that lags": {all(set("db", "etcd", "b1 a1 c1"), one, whole, lagging, refuses), Fine, Fine,
			"nothing more"},
		"a learner": {all(three, one, unasked, sees("db-1", v1alpha1.Healthy, v1alpha1.RoleLearner, "")),
			LosesQuorum, LosesQuorum, ""},
		"absent voters": {all(three, one, unasked, absent), LosesQuorum, LosesQuorum, "needs 3"},
		"the leader": {all(three, one, whole, sees("db-0", v1alpha1.Healthy, v1alpha1.RoleLeader, "")), Fine, Fine,
			"db-0 leads"},
		"a hold": {all(three, one, whole, degraded(v1alpha1.ReasonClusterUnhealthy, "it is red"), refuses),
			Blocks, Unsure, "it is red"},
		"a driver with no say": {all(three, one, whole, unreached, refuses), Blocks, Unsure, "no member answers"},
		"sealed": {all(set("db", "vault", "a1 b1 c1"), labelled(1, "vault-sealed", "true"), one),
			LosesQuorum, LosesQuorum, "sealed"},
		"two that hold ranges": {all(set("db", "cockroach", "a1 a1 b1 b2 c1 c2"), rule("max 2")), Unsure, Unsure,
			"three copies"},
		"two roles on a node": {all(kafka("controller,broker"), budgetEach), Unsure, Unsure, "three copies"},
	} {
		drain, _ := Drain(given(test.given), "a1")
		zone, _ := LoseZone(given(test.given), "a")
		d, z := drain[0].Forecast, zone[0].Forecast
		if d.Outcome != test.drain || z.Outcome != test.zone || !strings.Contains(d.Message+z.Message, test.says) {
			t.Errorf("%s: got %+v and %+v", name, d, z)
		}
	}
}
