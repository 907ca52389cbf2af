"""The management API."""

REST_FRAMEWORK = {
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "a2a_platform.api.errors.respond",
    "UNAUTHENTICATED_USER": None,
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "A2A Platform management API",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "GET_LIB_DOC_EXCLUDES": "a2a_platform.api.openapi.undocumented",
    "POSTPROCESSING_HOOKS": ["a2a_platform.api.openapi.add_refusals"],
    "SCHEMA_PATH_PREFIX": r"/api/v1(/tenants/\{tenant\})?",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}
