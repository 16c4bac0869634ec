"""What stands between a sandbox and the network: its namespace, the proxy, and the gateway to the model."""
