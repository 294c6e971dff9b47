"""Unity ML-Agents sensors for Gymnasium."""
