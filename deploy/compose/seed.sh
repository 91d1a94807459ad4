#!/bin/sh
# seed.sh FOLDER [BUNDLE]: give a new system a live model, an admin, and a key for Prometheus.
# BUNDLE is the bundle's path within FOLDER, by default `model`.
set -eu
cd "$PERISCORE_SECRETS_DIR"

periscore seed "$1/${2:-model}"

# The key comes last and marks the work as done, so an admin who was removed stays removed.
if [ ! -s metrics_key ]; then
  periscore users list | grep -q '^admin ' ||
    periscore users add admin --role admin --password-stdin <admin_password
  periscore keys create "prometheus-$(date +%s)" --scope metrics >metrics_key
fi
