"""Asks OSV about every pin: `make audit`. Exits with 1 on a finding, and with 2 if OSV did not answer."""

import argparse
import http.client
import json
import sys
import urllib.request

from .packages import ACCEPTED, pinned


def vulnerabilities(url, package):
    """By /v1/query, since /v1/querybatch gives no aliases and no summary."""
    query = {"package": {"ecosystem": package.ecosystem, "name": package.name}, "version": package.version}
    while True:
        request = urllib.request.Request(
            f"{url}/v1/query", json.dumps(query).encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request, timeout=60) as response:
            page = json.load(response)
        yield from page.get("vulns", [])
        # A page may hold nothing but the token.
        if not page.get("next_page_token"):
            return
        query["page_token"] = page["next_page_token"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="https://api.osv.dev")
    url, packages, findings = parser.parse_args().url, pinned(), 0
    for package in packages:
        subject = f"{package.name} {package.version}"
        try:
            records = list(vulnerabilities(url, package))
        except (OSError, ValueError, http.client.HTTPException) as error:
            print(f"OSV did not answer about {subject}, so the audit is incomplete: {error}", file=sys.stderr)
            return 2
        for record in records:
            ids = [record["id"], *record.get("aliases", [])]
            reasons = (ACCEPTED.get((package.version.removeprefix("v"), name)) for name in ids)
            if reason := next(filter(None, reasons), None):
                print(f"accepted: {subject}: {', '.join(ids)}. {reason}")
            else:
                findings += 1
                print(f"finding: {subject}: {', '.join(ids)}. {record.get('summary', '')}".rstrip())
    print(f"Asked about {len(packages)} packages. Findings: {findings}.")
    if findings:
        print("Move each pin, or say in ACCEPTED of tests/audit/packages.py why the flaw does not reach us.")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
