"""The web server: the API and the dashboard in one app, run by uvicorn."""
