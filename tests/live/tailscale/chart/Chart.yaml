apiVersion: v2
name: tailscale-operator
description: Just enough to run the real operator from the values that the platform sets
version: 1.0.0
