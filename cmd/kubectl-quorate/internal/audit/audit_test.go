package audit

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

var (
	three   = set("db", "etcd", "a1 b1 c1")
	five    = set("db", "etcd", "a1 b1 c1 a2 b2")
	perZone = all(set("a", "etcd", "a1"), set("b", "etcd", "b1"), set("c", "etcd", "c1"))
	one     = limit("one", "set=db", "max 1")
)

func atOnce(limit string) step {
	return edit(func(s *appsv1.StatefulSet) {
		s.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{
			MaxUnavailable: new(intstr.Parse(limit)),
		}
	})
}

func rule(text string) step { return limit("db", "set=db", text) }

// scenario expects a summary, and some words in a message or a fix.
type scenario struct {
	given      step
	want, says string
}

func play(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			report := Run(given(s.given))
			text := ""
			for _, v := range report {
				for _, f := range v.Findings {
					text += f.Message + "\n" + f.Fix + "\n"
					speaksOfQuorum := strings.Contains(strings.ToLower(f.Code+f.Message), "quorum ")
					claimsTooMuch := v.System.Name == "" && (f.Severity == High || speaksOfQuorum)
					if f.Fix == "" || strings.Contains(f.Fix, "OnDelete") || claimsTooMuch {
						t.Errorf("%q has %+v", v.System, f)
					}
				}
			}
			got := summary(report)
			if got != s.want || !strings.Contains(text, s.says) || report.Failed() != strings.Contains(got, "high") {
				t.Errorf("got %q, want %q and %q in:\n%s", got, s.want, s.says, text)
			}
		})
	}
}

func TestBudgets(t *testing.T) {
	const none, loose, blocks = "db: NoBudget high", "db: BudgetTooLoose high", "db: BudgetBlocksDrains high"
	neighbour := func(in *Inventory) { addPod(in, "web", "a1", labels.Set{"set": "db"}) }
	primary := func(in *Inventory) { last(in.Pods).Labels["role"] = "primary" }
	syncFailed := func(in *Inventory) {
		last(in.Budgets).Status.Conditions = []metav1.Condition{
			{Type: policyv1.DisruptionAllowedCondition, Reason: policyv1.SyncFailedReason, Message: "no scale"},
		}
	}
	play(t, map[string]scenario{
		"none":         {three, none, "kubectl quorate guard statefulset/db --profile etcd -n ns"},
		"one of three": {all(three, one), "", ""},
		"two of five":  {all(five, rule("max 2")), "", ""},
		"two of three": {all(three, rule("max 2")), loose,
			"quorum.\nkubectl quorate guard statefulset/db --profile etcd -n ns\n"},
		"33% is one":              {all(three, rule("max 33%")), "", ""},
		"34% rounds up to two":    {all(three, rule("max 34%")), loose, "evict 2 of the 3"},
		"51% keeps two":           {all(three, rule("min 51%")), "", ""},
		"67% rounds up to all":    {all(three, rule("min 67%")), blocks, `{"spec":{"maxUnavailable":1,"minAvailable":null}}`},
		"no rule":                 {all(three, rule("")), blocks, "neither"},
		"a member down spends it": {all(set("db", "etcd", "a1! b1 c1"), one), "db: MembersDown medium", ""},
		"an empty selector":       {all(three, limit("db", "", "max 1")), "", ""},
		"a null selector":         {all(three, limit("db", "null", "max 1")), none, ""},
		"a neighbour counts":      {all(three, neighbour, rule("min 2")), loose, "other workloads"},
		"a neighbour opens it":    {all(set("db", "etcd", "a1"), neighbour, rule("min 1")), "", ""},
		"some members": {all(three, limit("db", appsv1.StatefulSetPodNameLabel+"=db-0", "min 0")), loose,
			"no budget selects db-1 and db-2"},
		"the whole size counts": {all(three, limit("db", appsv1.StatefulSetPodNameLabel+" in (db-0,db-1)", "max 1")),
			blocks, ""},
		"a budget on the primary": {all(set("db", "spilo", "a1 b1 c1"), primary, limit("db", "role=primary", "min 1")),
			"db: BudgetBlocksDrains medium", "may be meant"},
		"a failing budget": {all(three, one, syncFailed), "db: BudgetBlocksDrains medium", "no scale"},
		"two budgets": {all(three, rule("max 3"), one), "db: SeveralBudgets high",
			"kubectl delete poddisruptionbudget db -n ns"},
		"a shared second budget": {all(three, one, limit("all", "", "max 1")), "db: SeveralBudgets high",
			`"NotIn","values":["db-0","db-1","db-2"]`},
		"budgets unseen": {all(three, func(in *Inventory) { in.Unseen.Budgets = "unseen" }), "", ""},
		"a lone server":  {set("db", "etcd", "a1"), "", ""},
		"a lone server, kept": {all(set("db", "etcd", "a1"), rule("max 0")), "db: BudgetBlocksDrains medium",
			"no member to spare"},
		"no replicas":        {all(set("db", "etcd", ""), noClaims, rule("max 0")), "", ""},
		"standbys keep one":  {all(set("db", "spilo", "a1 b1 c1"), rule("min 1")), "", ""},
		"standbys keep none": {all(set("db", "spilo", "a1 b1"), rule("max 100%")), loose, "needs one"},
		"two of six shards": {all(set("db", "kafka", "a1 b1 c1 a2 b2 c2"), rule("max 2")), "db: BudgetTooLoose medium",
			""},
		"six shards, no budget":   {set("db", "kafka", "a1 b1 c1 a2 b2 c2"), none, "guard statefulset/db -n ns\n# Or"},
		"three shards, no budget": {set("db", "kafka", "a1 b1 c1"), none, "guard statefulset/db -n ns\n# Or"},
		"Redis with no Sentinel": {set("db", "redis", "a1 b1"), none + ", NoFailover low",
			"guard statefulset/db -n ns\n# Or"},
		"unknown, none":         {set("db", "shop", "a1 a1"), "db: NoBudget medium", `{"policy":"OneAtATime"}`},
		"unknown, two of three": {all(set("db", "shop", "a1 a1 a1"), noClaims, ordered, rule("max 2")), "", ""},
		"unknown, two budgets":  {all(set("db", "shop", "a1 a1"), one, rule("max 1")), "db: SeveralBudgets medium", ""},
	})
}

func TestSeveralStatefulSets(t *testing.T) {
	peers := all(set("a", "etcd", "a1"), service, set("b", "etcd", "b1"), service, set("c", "etcd", "c1"), service)
	each := func(text string) step {
		return all(limit("a", "set=a", text), limit("b", "set=b", text), limit("c", "set=c", text))
	}
	play(t, map[string]scenario{
		"nothing ties them": {perZone, "", ""},
		"a Service": {peers, "a,b,c: NoBudget high",
			"guard statefulset/a statefulset/b statefulset/c --profile etcd"},
		"one budget":       {all(perZone, limit("db", "image=etcd", "max 1")), "", ""},
		"one loose budget": {all(perZone, limit("db", "image=etcd", "min 1")), "a,b,c: BudgetTooLoose high", ""},
		"a budget each":    {all(peers, each("max 1")), "a,b,c: BudgetTooLoose high", "only its own pods"},
		"racks": {all(set("a", "scylla", "a1 a2"), service, set("b", "scylla", "b1 b2"), service,
			limit("db", "image", "max 1")), "", ""},
		"two releases": {all(three, release("x"), set("other", "etcd", "a1 b1 c1"), release("y"),
			limit("db", "image=etcd", "max 1")), "", ""},
		"a namespace's": {all(three, set("other", "etcd", "a1 b1 c1"), limit("db", "", "max 1")), "", ""},
		"data nodes abstain": {all(set("db", "opensearch", "a1 b1 c1"), service, set("data", "opensearch", "a1 b1 c1"),
			service, limit("db", "image", "max 1")), "", ""},
		"a guard over some": {all(peers, guard("", "", "a", "b"), offline), "a,b,c: BudgetBlocksDrains medium",
			`"statefulSets":["a","b","c"]`},
		"a guard for a zone": {all(peers, guard("", "", "a"), offline),
			"a,b,c: BudgetTooLoose high, BudgetBlocksDrains medium", `"statefulSets":["a","b","c"]`},
		"they roll together": {all(set("a", "etcd", "a1 b1"), rolling, set("b", "etcd", "c1"), rolling,
			limit("db", "image", "max 1")),
			"a,b: RolloutIgnoresBudget medium", "a member of each"},
	})
}

func TestGuards(t *testing.T) {
	guarded := func(rollouts v1alpha1.Rollouts) step {
		return all(guard("etcd", rollouts, "db"), guardsBudget("db-0,db-1,db-2", "min 2"))
	}
	hide := func(in *Inventory) {
		in.Guards = nil
		in.Unseen.Guards = "unseen"
	}
	open := all(perZone, guard("etcd", "", "a", "b", "c"), guardsBudget("b-0,c-0", "min 2"))
	play(t, map[string]scenario{
		"guarded":             {all(three, guarded("")), "", ""},
		"closed for a moment": {all(three, guard("etcd", "", "db"), guardsBudget("db-0,db-1,db-2", "min 3")), "", ""},
		"a domain left out":   {open, "", ""},
		"guards unseen":       {all(three, operated, guarded("Always"), hide), "", ""},
		"in files":            {all(three, guard("etcd", "", "db"), offline), "", ""},
		"no controller":       {all(three, guard("etcd", "", "db")), "db: NoBudget high", "has made no budget"},
		"it covers the rest": {all(three, guard("etcd", "", "db"),
			limit("db", appsv1.StatefulSetPodNameLabel+"=db-0", "min 1"), offline),
			"db: BudgetBlocksDrains medium", ""},
		"the profile tells": {all(set("db", "own", "a1 a1 b1"), guarded("")),
			"db: NodeLossBreaksQuorum high, ZoneLossBreaksQuorum high", "etcd needs 2"},
		"too few to spare": {all(set("db", "etcd", "a1"), guard("etcd", "", "db"), offline), "db: BudgetBlocksDrains medium",
			"whenNoneSpare"},
		"RollingUpdate": {all(three, rolling, guarded("")), "db: RolloutIgnoresBudget medium",
			"start Quorate's controller"},
		"never": {all(three, rolling, guarded("Never")), "db: RolloutIgnoresBudget medium",
			`{"rollouts":"Auto"}`},
		"an operator rolls":      {all(three, operated, guarded("")), "db: RolloutIgnoresBudget low", "Database owner"},
		"an operator, overruled": {all(three, operated, guarded("Always")), "", ""},
		"a rollout group": {all(three, edit(func(s *appsv1.StatefulSet) { s.Labels = labels.Set{"rollout-group": "x"} }),
			guarded("Auto")),
			"db: RolloutIgnoresBudget low", "rollout-operator"},
	})
}

func TestGuardBesideAnUnchangedChart(t *testing.T) {
	const install, both = "Install Quorate whole", "db: BudgetTooLoose high, RolloutIgnoresBudget medium"
	chart := all(three, rolling, rule("max 2"))
	made := guard("etcd", "", "db")
	play(t, map[string]scenario{
		"no guard":        {chart, both, "kubectl quorate guard"},
		"held and judged": {all(chart, whole), "", ""},
		"in files":        {all(chart, made, offline), "", ""},
		"no status":       {all(chart, made), both, "start Quorate's controller"},
		"no webhook":      {all(chart, made, reports(v1alpha1.ReasonNoWebhook, "db")), "db: BudgetTooLoose high", install},
		"no policy": {all(three, rolling, one, made, reports(v1alpha1.ReasonNoPolicy)),
			"db: RolloutIgnoresBudget medium", install},
		"a file's status": {all(chart, made, reports(v1alpha1.ReasonNoPolicy), offline), both, install},
		"suspended":       {all(chart, whole, suspend), both, "kubectl quorate suspend qg/db --undo -n ns"},
		"suspended, bare": {all(three, made, suspend, offline), "db: NoBudget high", "--undo"},
		"never, in files": {all(chart, guard("etcd", "Never", "db"), offline), "db: RolloutIgnoresBudget medium",
			`{"rollouts":"Auto"}`},
		"a closed budget":  {all(three, rolling, rule("max 0"), whole), "db: BudgetBlocksDrains high", `"maxUnavailable":1`},
		"two budgets":      {all(chart, one, whole), "db: SeveralBudgets high", ""},
		"operator deletes": {all(three, operated, one, whole), "", ""},
		"none to spare": {all(set("db", "etcd", "a1"), rule("max 1"), whole), "db: BudgetBlocksDrains medium",
			"whenNoneSpare"},
	})
}

func TestPlacement(t *testing.T) {
	on := func(placement string) step { return all(set("db", "etcd", placement), one) }
	unlabelled := func(in *Inventory) {
		for _, node := range in.Nodes {
			node.Labels = nil
		}
	}
	nodesUnseen := func(in *Inventory) {
		in.Nodes = nil
		in.Unseen.Nodes = "unseen"
	}
	tainted := func(in *Inventory) {
		last(in.Nodes).Spec.Taints = []corev1.Taint{
			{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule},
		}
	}
	play(t, map[string]scenario{
		"one node": {on("a1 a1 b1"), "db: NodeLossBreaksQuorum high, ZoneLossBreaksQuorum high",
			"Node a1 has 2 of the 3"},
		"one zone":       {on("a1 a2 b1"), "db: ZoneLossBreaksQuorum high", "topologySpreadConstraints"},
		"two zones":      {all(nodes("a1 a2 b1"), on("a1 a2 b1")), "db: ZoneLossBreaksQuorum medium", "over 2 zones"},
		"a single zone":  {all(nodes("a1 a2 a3"), on("a1 a2 a3")), "db: ZoneLossBreaksQuorum low", "only one zone"},
		"no zone labels": {all(on("a1 b1 c1"), unlabelled), "db: ZoneLossBreaksQuorum low", "No node has a zone label"},
		"a single worker": {all(nodes("a1 a2"), tainted, on("a1 a1 a1")),
			"db: NodeLossBreaksQuorum low, ZoneLossBreaksQuorum low", "only one node"},
		"nodes unseen":      {all(on("a1 a1 b1"), nodesUnseen), "db: NodeLossBreaksQuorum medium", ""},
		"four voters":       {on("a1 a2 b1 c1"), "db: ZoneLossBreaksQuorum medium, EvenVoters low", "--replicas 5"},
		"two voters":        {on("a1 b1"), "db: EvenVoters medium", ""},
		"standbys, apart":   {all(set("db", "spilo", "a1 a1 b1"), one), "", ""},
		"standbys together": {all(set("db", "spilo", "a1 a2"), one), "db: ZoneLossBreaksQuorum high", ""},
	})
}

func TestSpecs(t *testing.T) {
	helm := edit(func(s *appsv1.StatefulSet) { s.Labels = labels.Set{"app.kubernetes.io/managed-by": "Helm"} })
	exporter := edit(func(s *appsv1.StatefulSet) {
		s.Spec.Template.Spec.Containers = append(s.Spec.Template.Spec.Containers,
			corev1.Container{Name: "metrics", ReadinessProbe: &corev1.Probe{}})
	})
	play(t, map[string]scenario{
		"RollingUpdate": {all(three, rolling, helm, one), "db: RolloutIgnoresBudget medium",
			"down.\nkubectl quorate guard"},
		"two of three at once": {all(three, rolling, atOnce("2"), one), "db: RolloutIgnoresBudget high",
			"takes 2 members down at once"},
		"two of five at once": {all(five, rolling, atOnce("50%"), one), "db: RolloutIgnoresBudget medium", ""},
		"five, RollingUpdate": {all(five, rolling, operated, one), "db: RolloutIgnoresBudget medium",
			"down.\nkubectl quorate guard"},
		"under Helm": {all(three, noProbe, helm, one), "db: NoReadinessProbe medium", "the chart's values"},
		"under an operator": {all(three, rolling, noProbe, operated, one, whole), "db: NoReadinessProbe medium",
			"Database owner"},
		"OrderedReady": {all(three, ordered, gets("/readyz"), one), "db: OrderedReadyDeadlock medium",
			"--cascade=orphan"},
		"an exporter's probe": {all(three, noProbe, exporter, one), "db: NoReadinessProbe medium", `"port":2379`},
		"voters with no disk": {all(three, noClaims, one), "db: NoPersistentData high", "volumeClaimTemplates"},
		"a cache": {all(set("db", "redis", "a1 b1"), noClaims, one), "db: NoPersistentData low, NoFailover low",
			""},
	})
}

func TestData(t *testing.T) {
	mount := func(name, directory string, source corev1.VolumeSource) step {
		return edit(func(s *appsv1.StatefulSet) {
			pod := &s.Spec.Template.Spec
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
			pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts,
				corev1.VolumeMount{Name: name, MountPath: directory})
		})
	}
	hostPath := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}}
	emptyDir := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	claimed := edit(func(s *appsv1.StatefulSet) { s.Spec.VolumeClaimTemplates[0].Name = "data" })
	deleting := edit(func(s *appsv1.StatefulSet) {
		s.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: "Delete"}
	})
	absent := func(in *Inventory) { last(in.Guards).Status.AbsentVoters = []string{"db-3", "db-4"} }
	managed := func(in *Inventory) { last(in.Guards).Spec.Membership.Mode = v1alpha1.MembershipManaged }
	const lost, onNode = "db: NoPersistentData high", "db: DataOnNode medium"
	play(t, map[string]scenario{
		"an emptyDir":             {all(three, one, noClaims, mount("data", "/data", emptyDir)), lost, "emptyDir data"},
		"a host's disk":           {all(three, one, noClaims, mount("disk", "/srv", hostPath)), onNode, "hostPath disk"},
		"only the host's clock":   {all(three, one, noClaims, mount("clock", "/etc/localtime", hostPath)), lost, "No volume"},
		"a claim for other files": {all(three, one, mount("etcd", "/var/lib/etcd/", emptyDir)), lost, "emptyDir etcd"},
		"scratch beside a claim":  {all(three, one, mount("tmp-storage", "/tmp", emptyDir)), "", ""},
		"a claim of that name":    {all(three, one, claimed, mount("data", "/var/lib/etcd", emptyDir)), "", ""},
		"deleted when scaled": {all(three, one, claimed, deleting), "db: ScaleDownDeletesData low",
			"to 2 deletes the data in data-db-2"},
		"it leaves first": {all(three, one, claimed, deleting, whole, managed), "", ""},
		"scaled away": {all(three, guard("etcd", "", "db"), absent, offline), "db: AbsentVoters medium",
			"quorate forget db-4 -n ns"},
	})
}

func TestForecasts(t *testing.T) {
	on := func(placement string) step { return set("db", "etcd", placement) }
	noneSpare := func(in *Inventory) { last(in.Guards).Status.DisruptionsAllowed = 0 }
	alwaysAllow := func(in *Inventory) { last(in.Budgets).Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }
	for name, test := range map[string]struct {
		given       step
		drain, zone Outcome
	}{
		"spread":              {all(three, one), Fine, Fine},
		"elsewhere":           {on("b1 b2 c1"), Unaffected, Unaffected},
		"crowded":             {on("a1 a1 b1"), LosesQuorum, LosesQuorum},
		"in turns":            {all(on("a1 a1 b1"), one), Waits, LosesQuorum},
		"nowhere to go":       {all(nodes("a1 b1 c1"), on("a1 a1 b1"), one), Blocks, LosesQuorum},
		"another is down":     {all(on("a1 b1! c1"), one), Blocks, LosesQuorum},
		"down, and no budget": {on("a1 b1! c1"), LosesQuorum, LosesQuorum},
		"down already":        {all(on("a1! b1 c1"), one), Fine, Fine},
		"two down":            {all(on("a1! b1! c1"), one), Blocks, AlreadyDown},
		"two down, let go":    {all(on("a1! b1! c1"), one, alwaysAllow), AlreadyDown, AlreadyDown},
		"closed":              {all(three, rule("max 0")), Blocks, Fine},
		"two budgets":         {all(three, one, rule("max 1")), Blocks, Fine},
		"one a zone": {all(perZone, guard("etcd", "", "a", "b", "c"), guardsBudget("a-0,b-0,c-0", "min 2")), Fine,
			Fine},
		"loose, but judged": {all(on("a1 a1 b1"), rule("max 2"), whole), Waits, LosesQuorum},
		"the guard refuses": {all(three, one, whole, noneSpare), Blocks, Fine},
		"a lone server":     {on("a1"), Stops, Stops},
		"unknown":           {set("db", "shop", "a1 a1 b1"), Unsure, Unsure},
		"unknown, allowed":  {all(set("db", "shop", "a1 b1"), one), Fine, Unsure},
	} {
		drain, _ := Drain(given(test.given), "a1")
		zone, _ := LoseZone(given(test.given), "a")
		fails := test.drain == LosesQuorum || test.drain == Blocks
		if drain[0].Forecast.Outcome != test.drain || zone[0].Forecast.Outcome != test.zone || drain.Failed() != fails {
			t.Errorf("%s: got %+v and %+v", name, drain[0].Forecast, zone[0].Forecast)
		}
	}
}

func TestEntriesHaveOnlyTheirOwnFindings(t *testing.T) {
	in := given(set("a", "etcd", "a1 b1"), set("b", "etcd", "c1"), noProbe, limit("db", "image", "max 1"))
	entries := Run(in).Entries()
	if len(entries) != 2 || len(entries[0].Findings) != 0 || len(entries[1].Findings) != 1 ||
		len(entries[0].StatefulSets) != 2 {
		t.Errorf("got %+v", entries)
	}
}

func TestFixesKeepNamesAsText(t *testing.T) {
	const name = "a b'$(echo c)\necho d"
	fix := Run(given(set(name, "etcd", "a1 b1 c1")))[0].Findings[0].Fix
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `kubectl() { printf %s "$3"; }`+"\n"+fix).CombinedOutput()
	if string(out) != "statefulset/"+name || err != nil {
		t.Errorf("%s\ngave %q, %v", fix, out, err)
	}
}

// BenchmarkRun has the layout that is worst for matching: one namespace, and a label that every pod has.
func BenchmarkRun(b *testing.B) {
	for _, size := range []int{500, 2000} {
		in := given()
		for i := range size {
			name := fmt.Sprint("db", i)
			all(set(name, "etcd", "a1 b1 c1"), rolling, limit(name, "image=etcd,set="+name, "max 2"))(in)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				Run(in)
			}
		})
	}
}
