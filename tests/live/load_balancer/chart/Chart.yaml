apiVersion: v2
name: aws-load-balancer-controller
description: Just enough to run the real controller from the values that the platform sets
version: 1.0.0
