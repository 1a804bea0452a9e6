"""The Gradio app. No other package imports gradio."""
