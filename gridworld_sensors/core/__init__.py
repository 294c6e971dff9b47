"""The one simulation under every environment: actions in, results and observations out."""
