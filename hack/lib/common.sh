# Sourced by every script in hack/. It points kubectl and helm at the development cluster,
# so that no script can act on whichever cluster the user's own kubeconfig names.

set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# Both are outside the checkout: a machine has one cluster, and any checkout can use or remove it.
STATE=/var/tmp/tenure-cluster
TOOLS=${CLUSTER_TOOLS:-/var/tmp/cluster-tools}

export KUBECONFIG=$STATE/kubeconfig
export PATH=$ROOT/.venv/bin:$TOOLS/bin:$PATH

say() { echo "==> $*" >&2; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Print the comment at the top of the running script.
usage() {
  sed -n '2,/^$/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

have() { command -v "$1" >/dev/null; }

# Run a command, and show its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    echo "$output" >&2
    return 1
  }
}

# wait_for WHAT COMMAND...: repeat COMMAND until it succeeds, for two minutes at most.
wait_for() {
  local what=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for $what; the logs are in $STATE/log"
    sleep 0.2
  done
}

# Create a namespace, if need be, that enforces the restricted Pod Security Standard.
restricted_namespace() {
  kubectl apply --server-side --filename - >/dev/null <<YAML
apiVersion: v1
kind: Namespace
metadata:
  name: $1
  labels:
    pod-security.kubernetes.io/enforce: restricted
YAML
}

# Anyone can create these in /var/tmp, and we run, kill and delete what they name.
for dir in "$STATE" "$TOOLS"; do
  [[ ! -L $dir && (! -e $dir || -O $dir) ]] || die "$dir is a link or belongs to another user"
done
