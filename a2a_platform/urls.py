"""What Django serves. The A2A endpoints are routed ahead of it, in routing.py."""

from django.urls import include, path

from tasks.push import outsize

urlpatterns = [
    path("files/parts/<str:token>", outsize.download),
    path("", include("a2a_platform.tenants.urls")),
    path("api/v1/", include("a2a_platform.api.urls")),
    path("", include("a2a_platform.console.urls")),
]
