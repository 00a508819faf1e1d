apiVersion: v2
name: reader
description: A pod that reads a queue
version: 0.1.0
