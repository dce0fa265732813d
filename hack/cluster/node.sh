#!/bin/sh
# The first process of one real node, already in the node's network, mount, PID
# and UTS namespaces. real.go sets the variables.
set -eu
: "${NAME:?}" "${IP:?}" "${POD_RANGE:?}" "${DNS:?}" "${DIR:?}" "${LOGS:?}" "${RUNTIME:?}" "${KUBELET:?}"
: "${SANDBOX_IMAGE:?}" "${CGROUPS:?}" "${HIERARCHIES?}" "${KUBECONFIG:?}" "${LABELS?}"

# A cgroup namespace is rooted where its creator is, so join the groups first.
if [ "${1:-}" != joined ]; then
  echo "$CGROUPS" | while read -r group; do echo $$ >"$group/cgroup.procs"; done
  exec unshare --cgroup sh "$0" joined
fi

mount -t proc proc /proc
echo "$NAME" >/proc/sys/kernel/hostname
echo 1 >/proc/sys/net/ipv4/ip_forward

mount -t sysfs sysfs /sys
if [ -n "$HIERARCHIES" ]; then
  mount -t tmpfs tmpfs /sys/fs/cgroup
else
  # Under cgroup v2, a group passes its controllers on only once it has no process of its own.
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mkdir /sys/fs/cgroup/init
  echo $$ >/sys/fs/cgroup/init/cgroup.procs
  sed 's/[^ ][^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
fi
for hierarchy in $HIERARCHIES; do
  case $hierarchy in
    name=*) at=${hierarchy#name=} options=none,$hierarchy ;;
    *) at=$hierarchy options=$hierarchy ;;
  esac
  mkdir "/sys/fs/cgroup/$at"
  mount -t cgroup -o "$options" cgroup "/sys/fs/cgroup/$at"
  for controller in $(echo "$at" | tr , ' '); do
    [ "$controller" = "$at" ] || ln -s "$at" "/sys/fs/cgroup/$controller"
  done
done

# As on a machine, /var survives a power cut and /run does not.
mkdir -p "$DIR/lib" "$DIR/log" "$DIR/cni" "$DIR/sysctl"
mount -t tmpfs tmpfs /run
mount --bind "$DIR/lib" /var/lib
mount --bind "$DIR/log" /var/log

# The kubelet writes these, and no namespace covers them: let it write copies.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
  kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
  copy=$DIR/sysctl/${setting##*/}
  cat "/proc/sys/$setting" >"$copy"
  mount --bind "$copy" "/proc/sys/$setting"
done
mount --make-rshared /

cat >"$DIR/cni/pods.conflist" <<END
{
  "cniVersion": "0.4.0",
  "name": "pods",
  "plugins": [{
    "type": "ptp",
    "ipam": {"type": "host-local", "subnet": "$POD_RANGE", "routes": [{"dst": "0.0.0.0/0"}]}
  }]
}
END

cat >"$DIR/containerd.toml" <<END
version = 2
grpc.address = "$DIR/containerd.sock"

[plugins."io.containerd.internal.v1.opt"]
path = "$DIR/opt"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$SANDBOX_IMAGE"
restrict_oom_score_adj = true
disable_apparmor = true
cni.bin_dir = "$RUNTIME/usr/lib/cni"
cni.conf_dir = "$DIR/cni"
END

cat >"$DIR/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$DIR/containerd.sock
volumePluginDir: $DIR/plugins
clusterDNS: [$DNS]
clusterDomain: cluster.local
resolvConf: ""
makeIPTablesUtilChains: false
# Only the cluster's own network reaches this kubelet.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
# Renewed every 2 s, well inside the node controller's grace period.
nodeLeaseDurationSeconds: 8
# The swap and the disk are the machine's, and a collected image cannot be pulled again.
failSwapOn: false
failCgroupV1: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
END

PATH=$RUNTIME/usr/bin:$RUNTIME/usr/sbin:$PATH
rm -f "$DIR/containerd.sock"
containerd --config "$DIR/containerd.toml" >>"$LOGS/$NAME-containerd.log" 2>&1 &
until [ -S "$DIR/containerd.sock" ]; do
  kill -0 $! || { tail "$LOGS/$NAME-containerd.log"; exit 1; }
  sleep 0.1
done

# The shell stays, to reap the processes that containers orphan.
"$KUBELET" --config "$DIR/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "$IP" --node-labels "$LABELS" &
wait $!
