"""A whole Plenum deployment on one machine: DNS, gateways, nodes and a Redis cluster."""
