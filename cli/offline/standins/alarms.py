"""Favourable answers to what the alarms ask the AWS CLI."""

import json

_ADMITS_ALARMS = {"Effect": "Allow", "Principal": {"Service": "cloudwatch.amazonaws.com"}}

COMMANDS: dict[str, object] = {
    "cloudtrail describe-trails": {"trailList": [{"Name": "offline"}]},
    "sns get-topic-attributes": {"Attributes": {"Policy": json.dumps({"Statement": [_ADMITS_ALARMS]})}},
}
