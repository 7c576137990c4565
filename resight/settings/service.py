"""Settings of the API, of fetching uploads, and of the stores' servers."""

from resight.settings.base import Group


class ApiSettings(Group):
    pass


class FetchingSettings(Group):
    pass


class StoreSettings(Group):
    pass
