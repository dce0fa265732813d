# Ceph monitors that grow and shrink with `kubectl scale qs/ceph-mon`.
#
# Make the cluster's identity first:
#
#   ceph-authtool keyring --create-keyring --gen-key -n mon. --cap mon 'allow *'
#   ceph-authtool keyring --gen-key -n client.admin --cap mon 'allow *' --cap osd 'allow *' --cap mgr 'allow *' --cap mds 'allow *'
#   kubectl create secret generic ceph-mon --from-file=keyring --from-literal=fsid=$(uuidgen)
#
# Clients need the keyring and `mon_host = ceph-mon.NAMESPACE.svc`.
#
# Ceph knows a monitor by its IP address, so a recreated pod asks the other
# monitors to record its new one. That takes a quorum. If half of the pods or
# more are recreated at once, which includes any restart in a set of one or two
# and a return from zero, they wait until each store's monmap is repaired by
# hand. Addresses that never change avoid this: hostNetwork, with dnsPolicy
# ClusterFirstWithHostNet and local volumes. For the same reason the first
# monitors start only once all of them have been scheduled.
#
# Ceph holds an election, and stops writes, whenever a monitor stops, moves or
# joins. In a rollout, expect a pause of about half a minute for each monitor.
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: ceph-mon
spec:
  profile: ceph-mon
  replicas: 3
  serviceName: ceph-mon
  podManagementPolicy: Parallel
  # Clients need time to find the quorum again. Without it, one restart's
  # elections run into the next one's, and writes stop for the whole rollout.
  minReadySeconds: 15
  selector:
    matchLabels: {app: ceph-mon}
  membership:
    mode: Managed
    # There is no handOff: Ceph's leader is always the monitor of lowest rank.
    hooks:
      observe:
        exec: {command: [python3, /etc/ceph/observe.py]}
      join:
        exec: {command: [python3, /etc/ceph/join.py]}
      leave:
        exec: {command: [python3, /etc/ceph/leave.py]}
      timeoutSeconds: 20
  template:
    metadata:
      labels: {app: ceph-mon}
    spec:
      securityContext: {runAsUser: 167, runAsGroup: 167, fsGroup: 167}
      containers:
      - name: mon
        image: quay.io/ceph/ceph:v16.2.15
        command: [python3, -u, /etc/ceph/start.py]
        env:
        - name: POD_IP
          valueFrom:
            fieldRef: {fieldPath: status.podIP}
        - name: FSID
          valueFrom:
            secretKeyRef: {name: ceph-mon, key: fsid}
        ports:
        - {name: msgr2, containerPort: 3300}
        resources:
          requests: {cpu: 100m, memory: 1Gi}
        readinessProbe:
          tcpSocket: {port: msgr2}
          periodSeconds: 2
        volumeMounts:
        - {name: data, mountPath: /var/lib/ceph/mon}
        - {name: config, mountPath: /etc/ceph}
        - {name: run, mountPath: /run/ceph}
      volumes:
      - name: config
        projected:
          sources:
          - configMap: {name: ceph-mon}
          - secret: {name: ceph-mon}
      - name: run
        emptyDir: {}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ceph-mon
data:
  ceph.conf: |
    [global]
    keyring = /etc/ceph/keyring
    run_dir = /run/ceph
    ms_bind_msgr1 = false
    log_to_file = false
    mon_cluster_log_to_file = false
    auth_allow_insecure_global_id_reclaim = false

  observe.py: |
    """Reports through the admin socket, which is cheap and needs no quorum."""
    import json, socket, struct

    ROLES = {"leader": "Leader", "peon": "Follower"}

    def mon_status():
        with socket.socket(socket.AF_UNIX) as admin:
            admin.settimeout(5)
            admin.connect("/run/ceph/mon.asok")
            admin.sendall(b'{"prefix": "mon_status"}\0')
            stream = admin.makefile("rb")
            size, = struct.unpack(">I", stream.read(4))
            return json.loads(stream.read(size))

    def report():
        try:
            status = mon_status()
        except (FileNotFoundError, ConnectionRefusedError):
            return {"healthy": False, "message": "ceph-mon has not started; the pod's log says why"}
        if status["state"] not in ROLES:
            return {"healthy": False, "message": "the monitor is " + status["state"]}
        members = [{"name": mon["name"], "voter": True, "down": mon["rank"] not in status["quorum"]}
                   for mon in status["monmap"]["mons"]]
        return {"healthy": True, "role": ROLES[status["state"]], "members": members}

    print(json.dumps(report()))

  join.py: |
    """Invites a monitor. It adds itself once it has copied the store, so the
    quorum never waits for a monitor that cannot vote yet."""
    import os, sys
    from monitors import Monitors

    with Monitors([os.environ["POD_IP"]]) as monitors:
        monitors.invite(sys.argv[1])

  leave.py: |
    """Removes a monitor. The invitation goes first, or a monitor that starts
    again could add itself back."""
    import os, sys
    from monitors import Monitors

    with Monitors([os.environ["POD_IP"]]) as monitors:
        monitors.uninvite(sys.argv[1])
        monitors.command("mon rm", name=sys.argv[1])

  monitors.py: |
    """A session with the quorum."""
    import json, rados

    INVITED = "quorate/invited/"

    def address(ip):
        return ("v2:[%s]:3300" if ":" in ip else "v2:%s:3300") % ip

    class Monitors:
        def __init__(self, ips):
            self.cluster = rados.Rados(name="mon.", conffile="/etc/ceph/ceph.conf", conf={
                "mon_host": ",".join(map(address, ips)), "client_mount_timeout": "5", "rados_mon_op_timeout": "15"})

        def __enter__(self):
            self.cluster.connect()
            return self

        def __exit__(self, *_):
            self.cluster.shutdown()

        def command(self, prefix, **args):
            code, out, message = self.cluster.mon_command(json.dumps(dict(args, prefix=prefix)), b"")
            if code != 0:
                raise rados.Error("%s: %s (%d)" % (prefix, message, code))
            return out

        def invite(self, name):
            if not self.invited(name):
                self.command("config-key set", key=INVITED + name, val="")

        def uninvite(self, name):
            self.command("config-key rm", key=INVITED + name)

        def invited(self, name):
            return INVITED + name in json.loads(self.command("config-key dump", key=INVITED))

  start.py: |
    """Makes the store and the monmap fit this pod, then becomes ceph-mon."""
    import os, rados, re, shutil, signal, socket, subprocess, sys, time
    from monitors import Monitors, address

    NAME, IP = os.environ["QUORATE_NAME"], os.environ["POD_IP"]
    PEERS = {host.split(".")[0]: host for host in os.environ["QUORATE_PEERS"].split(",")}
    STORE, MONMAP = "/var/lib/ceph/mon/store", "/run/ceph/monmap"
    MON = ["ceph-mon", "--id", NAME, "--admin-socket", "/run/ceph/mon.asok", "--public-addrv", address(IP)]

    class NotYet(Exception):
        pass

    def run(*command):
        return subprocess.check_output(command, universal_newlines=True)

    def resolve(host):
        try:
            return socket.getaddrinfo(host, None)[0][4][0]
        except socket.gaierror:
            raise NotYet(host + " has no address")

    def listed_address():
        """This monitor's address in MONMAP, or None."""
        entry = re.search(r"(v2:\S+:3300)\S* mon\.%s$" % re.escape(NAME), run("monmaptool", "--print", MONMAP), re.M)
        return entry and entry.group(1)

    def make_store():
        # The rename keeps a half-made store from passing for a whole one.
        shutil.rmtree(STORE + ".new", ignore_errors=True)
        run(*MON, "--mon-data", STORE + ".new", "--mkfs", "--monmap", MONMAP)
        os.rename(STORE + ".new", STORE)

    def found():
        command = ["monmaptool", MONMAP, "--create", "--clobber", "--fsid", os.environ["FSID"]]
        for name, host in PEERS.items():
            command += ["--addv", name, "[%s]" % address(IP if name == NAME else resolve(host))]
        run(*command)
        make_store()

    def fetch_monmap(monitors):
        with open(MONMAP, "wb") as monmap:
            monmap.write(monitors.command("mon getmap"))

    def announce():
        """Has the quorum expect this monitor here, and leaves its map in MONMAP."""
        service = os.environ["QUORATE_HOST"].partition(".")[2]
        with Monitors({found[4][0] for found in socket.getaddrinfo(service, None)}) as monitors:
            fetch_monmap(monitors)
            listed = listed_address()
            if not listed and not monitors.invited(NAME):
                raise NotYet(NAME + " is neither in the monmap nor invited")
            if listed and listed != address(IP):
                monitors.command("mon set-addrs", name=NAME, addrs="[%s]" % address(IP))
                raise NotYet("the monmap is moving %s to %s" % (NAME, IP))

    def resume():
        run(*MON, "--mon-data", STORE, "--extract-monmap", MONMAP)
        stored = listed_address()
        try:
            announce()
        except rados.Error:
            # With no quorum to ask, a monitor that has not moved helps to form one.
            if stored != address(IP):
                raise
        if stored not in (None, address(IP)):
            # ceph-mon binds to the address in its own copy of the map.
            run(*MON, "--mon-data", STORE, "--inject-monmap", MONMAP)

    def prepare():
        if os.path.exists(STORE):
            resume()
        elif os.environ["QUORATE_BOOTSTRAP"] == "found":
            found()
        else:
            announce()
            make_store()

    # The first process of a container ignores signals that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    while True:
        try:
            prepare()
            break
        except (NotYet, rados.Error, socket.gaierror) as reason:
            print("waiting:", reason)
            time.sleep(1)
    os.execvp(MON[0], MON + ["--mon-data", STORE, "--foreground", "--log-to-stderr", "--debug-rocksdb", "1"])
