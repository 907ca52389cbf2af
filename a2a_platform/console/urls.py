from django.urls import path, re_path
from django.views.generic import RedirectView

from a2a_platform.console import pages  # noqa: F401  Importing registers them.
from a2a_platform.console.site import site

urlpatterns = [
    re_path(r"^(?:admin)?$", RedirectView.as_view(url="/admin/"), name="to-console"),
    path("admin/", site.urls),
]
