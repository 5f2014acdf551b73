# Scrapes a fleet that DNS lists. The servers need --admin-listen on an address that Prometheus can reach.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

# The alert for a server that is down looks for jobs whose names start with "plenum".
scrape_configs:
  - job_name: plenum-gateway
    dns_sd_configs:
      - { names: [gateways.plenum.internal], type: A, port: 9081 }
  - job_name: plenum-rpc-node
    dns_sd_configs:
      - { names: [nodes.plenum.internal], type: A, port: 9071 }
