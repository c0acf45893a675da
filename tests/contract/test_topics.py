"""Publishing several messages to a topic at once, against moto's SNS."""

import pytest

from vpcmend.model.notice import Channel
from vpcmend.model.ports import Publication


def message(number, size=10):
    return Publication(f"news {number}", "x" * size, {"check": {"DataType": "String", "StringValue": "any"}})


def batch_sizes(box):
    return [len(call.params["PublishBatchRequestEntries"]) for call in box.cloud.calls if call.action == "PublishBatch"]


@pytest.mark.parametrize(("count", "size", "sizes"), [(12, 10, [10, 2]), (3, 100_000, [2, 1])])
def test_messages_are_split_at_the_limits_of_one_call(box, count, size, sizes):
    messages = [message(number, size) for number in range(count)]

    assert box.runtime.outlets.publish_together(Channel.PROGRAMS, messages) == {}
    assert (batch_sizes(box), len(box.messages.take())) == (sizes, count)


def test_a_message_that_is_refused_fails_alone(box):
    too_long = message(1)._replace(subject="x" * 101)

    errors = box.runtime.outlets.publish_together(Channel.PROGRAMS, [message(0), too_long, message(2)])

    assert list(errors) == [1]
    assert [received.subject for received in box.messages.take()] == ["news 0", "news 2"]


def test_a_call_that_fails_takes_only_its_own_messages_with_it(box):
    box.cloud.fail("sns:Publish", "AuthorizationError", times=1)

    errors = box.runtime.outlets.publish_together(Channel.PROGRAMS, [message(number) for number in range(12)])

    assert (list(errors), len(box.messages.take())) == (list(range(10)), 2)
