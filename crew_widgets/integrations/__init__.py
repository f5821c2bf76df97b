"""Adapters that let CREW stand in for a Captum method or a SHAP explainer."""
