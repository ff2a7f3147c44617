//! The addresses of S3, DynamoDB and STS in each of AWS's partitions.

/// How a partition's regions start, the domain of its hosts, and that of its dual-stack ones.
const PARTITIONS: [(&str, &str, &str); 7] = [
    ("cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    ("eusc-", "amazonaws.eu", "api.amazonwebservices.eu"),
    ("us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    ("eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    ("us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"),
    ("", "amazonaws.com", "api.aws"),
];

pub(super) fn aws_url(service: &str, region: &str, is_fips: bool, is_dual_stack: bool) -> String {
    let partition = PARTITIONS.into_iter().find(|(start, ..)| region.starts_with(start));
    let (_, domain, dual_stack_domain) = partition.unwrap_or_default();
    let is_fips_anyway = service != "s3" && region.starts_with("us-gov-") && !is_dual_stack;
    let fips = if is_fips && !is_fips_anyway { "-fips" } else { "" };
    match (service, is_dual_stack) {
        ("s3", true) => format!("https://s3{fips}.dualstack.{region}.{domain}"),
        (_, true) => format!("https://{service}{fips}.{region}.{dual_stack_domain}"),
        (_, false) => format!("https://{service}{fips}.{region}.{domain}"),
    }
}

#[cfg(test)]
mod tests {
    /// The addresses are those that botocore's endpoint rules give.
    #[test]
    fn every_partition_has_the_hosts_that_aws_gives() {
        let recorded = std::fs::read_to_string("testdata/aws-endpoints.txt").unwrap();

        for line in recorded.lines().filter(|line| !line.starts_with('#')) {
            let [service, region, variant, url] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}");
            };
            let (is_fips, is_dual_stack) = (variant.contains("fips"), variant.contains("dual"));
            assert_eq!(super::aws_url(service, region, is_fips, is_dual_stack), url);
        }
    }
}
