"""What has changed from one run to another: findings, latency and coverage."""
