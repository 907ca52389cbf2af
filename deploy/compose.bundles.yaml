# Lets workers start the sandboxes of bundles, at the price of a weaker boundary around their containers.
# Web processes start none, and stay confined.
services:
  worker:
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
