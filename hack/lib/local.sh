# hack/cluster's verbs with no Docker and no image registry: buildah builds, and hack/node is the cluster.
#
# The node has its own network, mount, PID and cgroup namespaces and no route out. One process holds
# them, and when it dies the kernel kills everything inside, so that process is all that `down` signals.

BASE_IMAGE=localhost/python:local
PAUSE_IMAGE=localhost/pause:local
# Where the node's programs insist on writing. The node mounts a directory of $STATE over each.
MOUNT_POINTS=(/var/log /var/lib/cni /var/lib/kubelet /tmp/hostpath_pv)

check_host() {
  local instead="or start a Docker engine to use kind"
  [[ -e /etc/debian_version ]] || die "the local cluster needs Debian; use that, $instead"
  [[ -d /sys/fs/cgroup/memory && ! -e /sys/fs/cgroup/cgroup.controllers ]] ||
    die "the local cluster needs cgroup v1, which this host lacks; start a Docker engine to use kind"
  ((EUID == 0)) || die "the local cluster needs root; run as root, $instead"
}

# ---- The node's process ----

# PIDs are reused, but no two processes share a boot, a PID and a start time. A zombie has no identity.
identity() {
  local stat fields
  read -r stat 2>/dev/null <"/proc/$1/stat" || return
  read -ra fields <<<"${stat##*) }"
  [[ ${fields[0]} != Z ]] && echo "$1 ${fields[19]} $(</proc/sys/kernel/random/boot_id)"
}

# Print the PID that `up` recorded, provided that it is still the same process.
node_pid() {
  local recorded
  read -r recorded 2>/dev/null <"$STATE/process" || return
  [[ $(identity "${recorded%% *}") == "$recorded" ]] && echo "${recorded%% *}"
}

node_gone() { ! node_pid >/dev/null; }

node_settled() { [[ -e $STATE/ready ]] || node_gone; }

# Each hierarchy gets a child of the caller's own cgroup, so the caller's limits still hold.
own_cgroups() {
  local controllers path dir
  while IFS=: read -r _ controllers path; do
    dir=/sys/fs/cgroup/${controllers#name=}
    [[ -n $controllers ]] || dir=/sys/fs/cgroup/unified
    [[ ! -d $dir ]] || echo "$dir${path%/}/${STATE##*/}"
  done </proc/self/cgroup
}

join_cgroups() {
  local dir file
  while read -r dir; do
    mkdir -p "$dir"
    for file in cpuset.cpus cpuset.mems; do
      [[ ! -f $dir/$file ]] || cat "$dir/../$file" >"$dir/$file"
    done
    echo "$BASHPID" >"$dir/cgroup.procs"
  done <"$STATE/cgroups"
}

# Whatever this makes on the host is first written down in $STATE, for `down` to undo.
start_node() {
  local dir
  create_state
  for dir in "${MOUNT_POINTS[@]}"; do
    [[ -e $dir ]] || { echo "$dir" >>"$STATE/mount-points" && mkdir "$dir"; }
  done
  own_cgroups >"$STATE/cgroups"
  (
    join_cgroups
    exec setsid unshare --net --mount --uts --ipc --cgroup --pid --kill-child --mount-proc \
      tini -- "$ROOT/hack/node" "${MOUNT_POINTS[@]}"
  ) >"$STATE/log/node" 2>&1 </dev/null 9</proc/self/ns/net &
  identity $! >"$STATE/process" || true # if it has already died, the caller says so
}

# ---- Verbs ----

cluster_running() { [[ -e $STATE/ready ]] && ! node_gone; }

cluster_up() {
  if node_gone; then
    check_host
    "$ROOT/hack/tools" kube-apiserver kubelet kubectl helm etcd coredns \
      containerd runc cni-plugins buildah mmdebstrap tini iptables ip conntrack sysctl inotifywait socat
    image_exists "$PAUSE_IMAGE" || build "$PAUSE_IMAGE" "$ROOT/hack/busybox.Containerfile" --target pause
    cluster_down # what a crash or a reboot left behind
    say "Starting the local cluster"
    start_node
  fi
  wait_for "the node" node_settled
  cluster_running || die "the node stopped; the logs are in $STATE/log. It said: $(tail -n 3 "$STATE/log/node")"
  cluster_load "$PAUSE_IMAGE"
}

cluster_down() {
  local pid dir
  if pid=$(node_pid); then
    kill -KILL "$pid"
    wait_for "the node to stop" node_gone
  fi
  # A cgroup can be removed only once it is empty, so this also waits for the last process.
  [[ ! -e $STATE/cgroups ]] || while read -r dir; do
    [[ ! -d $dir ]] || wait_for "$dir to empty" find "$dir" -depth -type d -delete
  done <"$STATE/cgroups"
  [[ ! -e $STATE/mount-points ]] || while read -r dir; do
    [[ ! -d $dir ]] || rmdir --ignore-fail-on-non-empty "$dir"
  done <"$STATE/mount-points"
  [[ ! -e $STATE ]] || rm -rf --one-file-system "$STATE"
}

cluster_exec() { exec nsenter --target "$(node_pid)" --net -- "$@"; }

cluster_node_exec() {
  local pid
  pid=$(node_pid)
  # unshare itself stays outside the PID namespace that it made for its child.
  exec nsenter --target "$pid" --mount --net --uts --ipc --pid="/proc/$pid/ns/pid_for_children" -- "$@"
}

cluster_build() {
  "$ROOT/hack/tools" buildah runc mmdebstrap
  image_exists "$BASE_IMAGE" || build_base_image
  quietly buildah build --layers --pull-never --network host --build-arg "BASE=$BASE_IMAGE" "$@"
}

cluster_load() {
  local image id receipt
  mkdir -p "$STATE/loaded"
  exec 8<"$STATE/loaded"
  flock 8
  for image; do
    id=$(cluster_image_id "$image")
    receipt=$STATE/loaded/${image//\//_}
    [[ -e $receipt && $(<"$receipt") == "$id" ]] && continue
    say "Loading $image"
    import_image "$image"
    echo "$id" >"$receipt"
  done
}

cluster_image_id() { buildah inspect --type image --format '{{.FromImageID}}' "$1"; }

# ---- Images ----

image_exists() { cluster_image_id "$1" >/dev/null 2>&1; }

node_ctr() { ctr --address "$STATE/containerd.sock" --namespace k8s.io "$@"; }

# Layers that containerd already has are left out of the archive, which saves most of an import's time.
import_image() {
  local layout=$STATE/images
  rm -f "$layout/index.json"
  buildah push --quiet "$1" "oci:$layout:$1"
  node_ctr content list --quiet | sed 's|^sha256:|blobs/sha256/|' >"$STATE/known-blobs"
  tar --create --directory "$layout" --exclude-from "$STATE/known-blobs" oci-layout index.json blobs |
    node_ctr images import - >/dev/null
}

# A stand-in for python:3.11-slim-bookworm, made of Debian's packages.
build_base_image() {
  local container
  say "Building $BASE_IMAGE from Debian's packages"
  container=$(buildah from scratch)
  # shellcheck disable=SC2016 # mmdebstrap gives its hook the new root as $1
  mmdebstrap --quiet --variant=apt --include=python3,python3-venv,python-is-python3,ca-certificates \
    --customize-hook='rm -f "$1/etc/hostname" "$1/etc/resolv.conf"' --format=tar bookworm |
    tar --extract --numeric-owner --directory "$(buildah mount "$container")"
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  buildah commit --quiet --rm "$container" "$BASE_IMAGE" >/dev/null
}
