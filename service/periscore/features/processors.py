"""The words that payment processors use for a row's type and status, by what each one means.

Besides the four types and two statuses of the record, a word may mean:

- `pending`: approved, unless another row of the payment says otherwise;
- `unfinished`: not tried yet, and so no transaction unless another row has an outcome;
- `failed refund`, and `skip` for fees and other bookkeeping.

Case, spaces, dashes and underscores do not count.
"""

WORDS = {
    "common": {
        "payment": "payment, sale, purchase, charge",
        "refund": "refund, refunded, reversal, reversed, return, returned",
        "dispute": "dispute, chargeback, charged back",
        "payout": "payout, withdrawal, disbursement",
        "approved": """approved, accepted, authorized, authorised, captured, completed, complete,
            ok, paid, settled, succeeded, success, successful, 00""",
        "declined": """declined, decline, denied, error, failed, failure, refused, rejected,
            canceled, cancelled, expired, void, voided""",
        "pending": "pending, processing",
        "skip": "fee, fees, tax, adjustment, deposit",
    },
    # https://docs.stripe.com/reports/balance-transaction-types
    # https://docs.stripe.com/reports/reporting-categories
    "Stripe": {
        "refund": "payment refund",
        "approved": """available, uncaptured, requires capture, partially refunded, disputed,
            in transit, won, lost, needs response, under review""",
        "declined": "blocked",
        "unfinished": "incomplete, requires payment method, requires confirmation, requires action",
        "skip": """advance, advance funding, anticipation repayment, application fee,
            application fee refund, charge failure, climate order purchase, climate order refund,
            connect collection transfer, connect reserved funds, contribution, currency conversion,
            dispute reversal, fee credit funding, inbound transfer, inbound transfer reversal,
            issuing authorization hold, issuing authorization release, issuing disbursement,
            issuing dispute, issuing transaction, network cost, obligation outbound,
            obligation reversal inbound, other adjustment, partial capture reversal,
            payment failure refund, payment network reserve hold, payment network reserve release,
            payment unreconciled, payout cancel, payout failure, payout minimum balance hold,
            payout minimum balance release, payout reversal, platform earning,
            platform earning refund, refund failure, reserve hold, reserve release,
            reserve transaction, reserved funds, revenue share, reward, risk reserved funds,
            stripe balance payment debit, stripe balance payment debit reversal, stripe fee,
            stripe fx fee, tax fee, tax fund, tax withholding, topup, topup reversal, transfer,
            transfer cancel, transfer failure, transfer refund, transfer reversal,
            unreconciled customer funds""",
    },
    # https://docs.adyen.com/reporting/payment-accounting-report/
    # https://docs.adyen.com/developers/reporting/settlement-detail-report/settlement-detail-report-structure/journal-types
    "Adyen": {
        "refund": """SentForRefund, RefundAuthorised, Refunded, RefundedBulk, RefundedExternally,
            RefundedExternallyWithInfo, RefundedInstallment, RefundedInInstallments""",
        "dispute": """Chargeback, SecondChargeback, ChargebackExternally,
            ChargebackExternallyWithInfo""",
        "payout": "MerchantPayout",
        "approved": """SentForSettle, SettledBulk, SettledExternally, SettledExternallyWithInfo,
            SettledInstallment, SettledInInstallments""",
        "declined": "CaptureFailed",
        "failed refund": "RefundFailed",
        "pending": "AuthorisedPending",
        "unfinished": "Received",
        "skip": """AcquirerPayout, AuthorisationSchemeFee, BalanceTransfer, BankInstructionReturned,
            ChargebackReversed, ChargebackReversedExternallyWithInfo, DepositCorrection,
            InternalCompanyPayout, InvoiceDeduction, ManualCorrected, MatchedStatement, MiscCosts,
            PaymentCost, RefundedReversed, ReserveAdjustment, SettledReversed""",
    },
    # https://developer.paypal.com/docs/transaction-search/transaction-event-codes/
    "PayPal": {
        "payment": """General Payment, Mass Pay Payment, Subscription Payment,
            PreApproved Payment Bill User Payment, eBay Auction Payment, Direct Credit Card Payment,
            Express Checkout Payment, Website Payment, Mobile Payment, Virtual Terminal Payment,
            Donation Payment, PayPal Here Payment,
            T0000, T0001, T0002, T0003, T0004, T0005, T0006, T0007, T0011, T0012, T0013, T0018""",
        "refund": "Payment Refund, T1107",
        # PayPal itself makes a payment reversal, when it decides a claim for the buyer.
        "dispute": "Payment Reversal, T1106, T1201",
        "payout": """General Withdrawal, User Initiated Withdrawal, Auto-sweep,
            General Credit Card Withdrawal, T0400, T0401, T0403""",
        "approved": "Cleared, Processed",
        "pending": "Held, On Hold, Uncleared",
        "unfinished": "Unclaimed",
        "skip": """Account Hold for ACH Deposit, Account Hold for Open Authorization,
            Bank Deposit to PP Account,
            Cancellation of Hold for Dispute Resolution, Chargeback Fee, Chargeback Reversal,
            Dispute Fee, Fee Reversal, General Account Correction, General Account Hold,
            General Authorization, General Credit Card Deposit, General Currency Conversion,
            Hold on Available Balance, Hold on Balance for Dispute Investigation, Invoice Received,
            Invoice Sent, Partner Fee, Payment Hold, Payment Release, Payment Review Hold,
            Payment Review Release, Request Received, Request Sent, Reversal of General Account Hold,
            Shopping Cart Item, User Initiated Currency Conversion, Void of Authorization,
            T0100, T0101, T0102, T0103, T0104, T0105, T0106, T0107,
            T0200, T0201, T0300, T1105, T1108, T1109, T1110, T1111, T1200, T1202,
            T1300, T1301, T1302, T1500, T1501, T1502, T1503, T2105, T2106""",
    },
    # https://developer.paypal.com/braintree/docs/reference/general/statuses
    "Braintree": {
        "refund": "credit",
        "approved": "submitted for settlement, settling, settlement confirmed",
        "declined": """authorization expired, gateway rejected, processor declined,
            settlement declined""",
        "pending": "settlement pending",
        "unfinished": "authorizing",
    },
    # https://developer.squareup.com/reference/square/enums/ActivityType
    "Square": {
        "dispute": "open dispute",
        "skip": """app fee refund, app fee revenue, automatic savings, automatic savings reversed,
            balance folders transfer, balance folders transfer reversed, credit card repayment,
            credit card repayment reversed, deposit fee, deposit fee reversed, escheatment,
            free processing, gift card load fee, gift card load fee refund, gift card pool transfer,
            gift card pool transfer reversed, hold adjustment, initial balance change,
            money transfer, money transfer reversal, paid service fee, paid service fee refund,
            processing fee, processing fee refund, redemption code, release adjustment,
            returned payout, square capital payment, square capital reversed payment,
            square payroll transfer, square payroll transfer reversed, subscription fee,
            subscription fee refund, tax on fee, third party fee, third party fee refund""",
    },
    # https://docs.mollie.com/docs/status-change
    "Mollie": {
        "payment": "capture, split payment",
        "refund": "platform payment refund",
        "dispute": "platform payment chargeback",
        "payout": "outgoing transfer",
        "approved": "paidout",
        "pending": "queued",
        "unfinished": "open",
        "skip": """balance correction, canceled outgoing transfer, failed payment,
            failed payment fee, fee prepayment, held rolling reserve, invoice compensation,
            invoice rounding compensation, payment fee, pending rolling reserve,
            released rolling reserve, returned refund, returned transfer, rolling reserve hold,
            rolling reserve release, unauthorized direct debit""",
    },
}
