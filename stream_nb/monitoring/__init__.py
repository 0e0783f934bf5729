"""What the services tell Prometheus."""
