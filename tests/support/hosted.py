"""What the tests of the hosts share."""

import httpx


def client_of(app):
    """It calls the application in this process."""
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")


def lines_named(finding):
    """The files of the lines that a finding names."""
    return {side.site.rpartition(":")[0].rpartition("/")[2] for side in (finding.written, finding.inherited)}
