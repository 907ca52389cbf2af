"""Accepting an invitation, with the account that is signed in or with a new one."""

from django.contrib import auth
from django.contrib.auth.forms import BaseUserCreationForm
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from a2a_platform.tenants import changes, members
from a2a_platform.tenants.models import Invitation, User
from a2a_platform.tenants.pages.common import destination, notice, page
from a2a_platform.tenants.signin import OPERATOR
from a2a_platform.tenants.tokens import digest

_validate_username = RegexValidator(r"\A[\w.@+-]+\Z", gettext_lazy("Use letters, digits and . @ + - _ only."))


class NewAccount(BaseUserCreationForm):
    class Meta:
        model = User
        fields = ["username"]

    def clean_username(self) -> str:
        username = User.normalize_username(self.cleaned_data["username"]).lower()
        _validate_username(username)
        if username == OPERATOR:
            raise ValidationError(_("This is already taken."))
        return username


@page
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    found = members.open_invitations().filter(digest=digest(secret), tenant__suspended=False).first()
    if found is None:
        text = _("This invitation has been used, has expired or was withdrawn.")
        return notice(request, 404, _("This link no longer works"), text, offer_signin=True)
    user = request.user if isinstance(request.user, User) else None
    form = NewAccount(request.POST if request.method == "POST" and user is None else None)
    problems = []
    if request.method == "POST" and (user or form.is_valid()):
        try:
            if user:
                members.accept_invitation(user, found)
            else:
                user = _join(form.save(commit=False), found)
                auth.login(request, user)
            return HttpResponseRedirect(destination(user))
        except ValidationError as error:
            problems = error.messages
    return render(request, "accounts/invitation.html", {"invitation": found, "form": form, "problems": problems})


@transaction.atomic
def _join(user: User, found: Invitation) -> User:
    changes.save(user, (), unique="username")
    members.accept_invitation(user, found)
    return user
